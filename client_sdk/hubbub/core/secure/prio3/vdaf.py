"""Sharding and verification. Every message is bytes, in the draft's serialization.

Server 0, the leader, is given its shares of the measurement and the proof. Each other server is
given a seed that expands into its shares. Whatever is malformed or invalid raises ValueError.
"""

from __future__ import annotations

from operator import sub

from hubbub.core.secure.prio3 import SEED_SIZE, proofs, xof

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.secure.prio3.circuits import Circuit

    State = tuple[list[int], bytes]  # the output share, and the message that would release it

NONCE_SIZE = 16
_VERSION = 18  # the last draft that changed the bytes
_ONE_PROOF = b"\x01"
_MEASUREMENT, _PROOF, _JOINT, _PROVE, _QUERY, _JOINT_SEED, _JOINT_PART = range(1, 8)


class Prio3:
    """One circuit, in one application `context`, shared among `shares` servers."""

    def __init__(self, circuit: Circuit, context: bytes, shares: int = 2) -> None:
        self.circuit = circuit
        self.field = circuit.field
        self.shares = shares
        self.blind_size = circuit.blind_size
        self.rand_size = circuit.helper_size * shares
        self._context = context
        self._prefix = bytes([_VERSION, 0]) + circuit.algorithm.to_bytes(4, "big")

    def shard(self, measurement: object, nonce: bytes, rand: bytes) -> tuple[bytes, list[bytes]]:
        """Return the public share and each server's input share. `rand` is fresh and secret."""
        if len(nonce) != NONCE_SIZE or len(rand) != self.rand_size:
            raise ValueError("the nonce or the randomness has the wrong size")
        helper_size = self.circuit.helper_size
        *helpers, rest = [rand[at : at + helper_size] for at in range(0, len(rand), helper_size)]
        leader_blind, prove_seed = rest[:-SEED_SIZE], rest[-SEED_SIZE:]

        encoded = self.circuit.encode(measurement)
        expanded = [self._open(server, share) for server, share in enumerate(helpers, 1)]
        leader_share = encoded
        for share, _, _ in expanded:
            leader_share = list(map(sub, leader_share, share))
        public_share = self._joint_part(0, leader_blind, leader_share, nonce) + b"".join(
            self._joint_part(server, blind, share, nonce)
            for server, (share, _, blind) in enumerate(expanded, 1)
        )

        seeds = self._expand(prove_seed, _PROVE, _ONE_PROOF, self.circuit.arity)
        joint = self._joint_randomness(self._joint_seed(public_share))
        leader_proof = proofs.prove(self.circuit, encoded, seeds, joint)
        for _, proof, _ in expanded:
            leader_proof = list(map(sub, leader_proof, proof))
        leader = self.field.encode(leader_share + leader_proof) + leader_blind
        return public_share, [leader, *helpers]

    def verify_init(
        self, key: bytes, server: int, nonce: bytes, public_share: bytes, input_share: bytes
    ) -> tuple[State, bytes]:
        """Return what this server keeps, and its verifier share."""
        size = self.blind_size
        if (len(key), len(nonce), len(public_share)) != (SEED_SIZE, NONCE_SIZE, size * self.shares):
            raise ValueError("the key, the nonce or the public share has the wrong size")
        share, proof, blind = self._open(server, input_share)
        part = self._joint_part(server, blind, share, nonce)
        parts = public_share[: server * size] + part + public_share[(server + 1) * size :]
        seed = self._joint_seed(parts)
        joint = self._joint_randomness(seed)
        length = proofs.query_length(self.circuit)
        randomness = self._expand(key, _QUERY, _ONE_PROOF + nonce, length)
        verifier = proofs.query(self.circuit, share, proof, randomness, joint, self.shares)
        return (self.circuit.truncate(share), seed), self.field.encode(verifier) + part

    def verifier_shares_to_message(self, verifier_shares: Sequence[bytes]) -> bytes:
        """Combine all servers' verifier shares into the message for `verify_next`. Raises
        ValueError if the proof fails.
        """
        if len(verifier_shares) != self.shares:
            raise ValueError("every server must give a verifier share")
        length = self.circuit.verifier_length
        vectors, parts = zip(*[self._split(share, length) for share in verifier_shares])
        if not proofs.decide(self.circuit, [sum(column) for column in zip(*vectors)]):
            raise ValueError("the proof fails")
        return self._joint_seed(b"".join(parts))

    def verify_next(self, state: State, message: bytes) -> list[int]:
        """Return the output share, if all servers used the joint randomness of their shares."""
        output_share, seed = state
        if message != seed:
            raise ValueError("the joint randomness does not follow from the shares")
        return output_share

    def measurement_share(self, server: int, seed: bytes) -> list[int]:
        """Return a helper's share of the encoded measurement, from the seed in its input share."""
        return self._expand(seed, _MEASUREMENT, bytes([server]), self.circuit.encoded_length)

    def _joint_seed(self, parts: bytes) -> bytes:
        return parts and xof.derive_seed(bytes(SEED_SIZE), self._tag(_JOINT_SEED), parts)

    def _joint_part(self, server: int, blind: bytes, share: list[int], nonce: bytes) -> bytes:
        if not blind:
            return b""
        binder = bytes([server]) + nonce + self.field.encode(share)
        return xof.derive_seed(blind, self._tag(_JOINT_PART), binder)

    def _joint_randomness(self, seed: bytes) -> list[int]:
        return self._expand(seed, _JOINT, _ONE_PROOF, self.circuit.joint_length) if seed else []

    def _open(self, server: int, input_share: bytes) -> tuple[list[int], list[int], bytes]:
        """A server's shares of the measurement and of the proof, and its blind."""
        encoded_length, proof_length = self.circuit.encoded_length, self.circuit.proof_length
        if server == 0:
            both, blind = self._split(input_share, encoded_length + proof_length)
            return both[:encoded_length], both[encoded_length:], blind
        if len(input_share) != self.circuit.helper_size:
            raise ValueError("an input share has the wrong size")
        seed = input_share[:SEED_SIZE]
        return (
            self.measurement_share(server, seed),
            self._expand(seed, _PROOF, _ONE_PROOF + bytes([server]), proof_length),
            input_share[SEED_SIZE:],
        )

    def _split(self, message: bytes, length: int) -> tuple[list[int], bytes]:
        """`length` field elements, and the blind or part that follows them."""
        end = max(len(message) - self.blind_size, 0)
        return self.field.decode(message[:end], length), message[end:]

    def _expand(self, seed: bytes, usage: int, binder: bytes, length: int) -> list[int]:
        return xof.expand(self.field, seed, self._tag(usage), binder, length)

    def _tag(self, usage: int) -> bytes:
        return self._prefix + usage.to_bytes(2, "big") + self._context
