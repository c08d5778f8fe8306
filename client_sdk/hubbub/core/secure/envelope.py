"""The envelope that only the partner can open: HPKE (RFC 9180) in base mode, with X25519,
HKDF-SHA256 and AES-128-GCM. Opening it takes the very `binding` that it was closed with.
"""

from __future__ import annotations

from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
_private = lru_cache(maxsize=1)(X25519PrivateKey.from_private_bytes)


def new_private_key() -> bytes:
    return X25519PrivateKey.generate().private_bytes_raw()


def public_key(private_key: bytes) -> bytes:
    return _private(private_key).public_key().public_bytes_raw()


def close_envelope(contents: bytes, public_key: bytes, binding: bytes) -> bytes:
    return _SUITE.encrypt(contents, X25519PublicKey.from_public_bytes(public_key), info=binding)


def open_envelope(envelope: bytes, private_key: bytes, binding: bytes) -> bytes:
    """Raises ValueError for another key or binding, and for an envelope that was altered."""
    try:
        return _SUITE.decrypt(envelope, _private(private_key), info=binding)
    except InvalidTag:
        raise ValueError("the envelope does not open") from None
