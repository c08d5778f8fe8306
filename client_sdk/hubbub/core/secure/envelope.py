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
    """Make a partner's X25519 private key, as raw bytes."""
    return X25519PrivateKey.generate().private_bytes_raw()


def public_key(private_key: bytes) -> bytes:
    """Return the public key of a raw X25519 private key."""
    return _private(private_key).public_key().public_bytes_raw()


def close_envelope(contents: bytes, public_key: bytes, binding: bytes) -> bytes:
    """Encrypt `contents` for the partner. It can be opened only with the same `binding`."""
    return _SUITE.encrypt(contents, X25519PublicKey.from_public_bytes(public_key), info=binding)


def open_envelope(envelope: bytes, private_key: bytes, binding: bytes) -> bytes:
    """Decrypt an envelope. Raises ValueError if the key or the binding is another, or if the
    envelope was changed.
    """
    try:
        return _SUITE.decrypt(envelope, _private(private_key), info=binding)
    except InvalidTag:
        raise ValueError("the envelope does not open") from None
