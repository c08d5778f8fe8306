"""XofTurboShake128, which stretches a seed into another seed or into field elements."""

from __future__ import annotations

from Cryptodome.Hash import TurboSHAKE128

from hubbub.core.secure.prio3 import SEED_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.secure.prio3.field import PrimeField


def _stream(seed: bytes, tag: bytes, binder: bytes) -> TurboSHAKE128.TurboSHAKE:
    message = len(tag).to_bytes(2, "little") + tag + bytes([len(seed)]) + seed + binder
    return TurboSHAKE128.new(domain=1, data=message)


def derive_seed(seed: bytes, tag: bytes, binder: bytes) -> bytes:
    """Derive a new seed from `seed`, for the use that `tag` and `binder` name."""
    return _stream(seed, tag, binder).read(SEED_SIZE)


def expand(field: PrimeField, seed: bytes, tag: bytes, binder: bytes, length: int) -> list[int]:
    """Return the stream's first `length` integers that are in the field.

    The draft's bit mask changes nothing here, as both moduli fill their bytes.
    """
    stream, modulus = _stream(seed, tag, binder), field.modulus
    vector: list[int] = []
    while len(vector) < length:
        drawn = field.integers(stream.read((length - len(vector)) * field.size))
        vector += [each for each in drawn if each < modulus]
    return vector
