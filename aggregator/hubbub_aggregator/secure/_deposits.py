"""What the maker leaves with the partner, so that a restored store can get a batch back.

A backup lacks the maker's shares of the uploads that came after it, and without every share the
partner's sum of a batch is useless. The partner must not sum the other uploads again: with the same
noise the difference would expose the missing ones, and new noise could be averaged with the old.

So the maker sends its own noisy share along with its request for a batch, encrypted with a key that
only its store and its backups hold. The partner keeps that *deposit* with its one answer. A
restored store that asks for the batch again gets the very total that the original store had, with
the same noise from both servers, and so learns nothing that was not already released.
"""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Struct, msgpack

from hubbub_aggregator.secure._parcels import DEPOSIT_KEY
from hubbub_aggregator.secure._plan_parcels import PlanParcels, Transaction
from hubbub_analysis.batches import BatchKey

_NONCE_LENGTH = 12


class Deposit(Struct, array_like=True):
    """The maker's half of one batch."""

    batch: BatchKey
    uploads: int
    shares: dict[int, bytes]  # by metric index, with the maker's noise
    later_check_ins: int = 0  # that are in the shares too

    def encrypt(self, key: bytes, batch_name: bytes) -> bytes:
        """Return a nonce and the ciphertext, which opens for the batch of this name alone."""
        nonce = secrets.token_bytes(_NONCE_LENGTH)
        return nonce + ChaCha20Poly1305(key).encrypt(nonce, msgpack.encode(self), batch_name)

    @classmethod
    def decrypt(cls, key: bytes, batch_name: bytes, encrypted: bytes) -> "Deposit | None":
        """Return None if there is no deposit, or it was not made with this key for this batch."""
        nonce, ciphertext = encrypted[:_NONCE_LENGTH], encrypted[_NONCE_LENGTH:]
        if not ciphertext:
            return None
        try:
            plain = ChaCha20Poly1305(key).decrypt(nonce, ciphertext, batch_name)
        except InvalidTag:
            return None
        return msgpack.decode(plain, type=cls)


async def deposit_key(parcels: PlanParcels) -> bytes:
    """Return the plan's key, and store one first if it has none.

    An aggregator calls this before it verifies uploads, so a backup of those has the key.
    """
    new = ChaCha20Poly1305.generate_key()

    async def if_missing() -> Transaction | None:
        return None if await parcels.get(0, DEPOSIT_KEY) else Transaction({DEPOSIT_KEY: new})

    if stored := await parcels.get(0, DEPOSIT_KEY):
        return stored
    await parcels.transact(0, if_missing)
    # Nothing is stored if the plan has just been deleted, and then no backup can need the key.
    return await parcels.get(0, DEPOSIT_KEY) or new
