"""pairing.json: the secrets that a partner shares with one maker."""

from __future__ import annotations

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from hubbub.core.secure.trust import MAX_NAME, MAX_URL
from hubbub.core.secure.verify import VERIFY_KEY_LENGTH

FORMAT = 1
_LENGTHS = {"public_key": 32, "secret": 32, "verify_key": VERIFY_KEY_LENGTH}
_ADVICE = "Use the pairing.json that `hubbub partner add` or `hubbub partner init` wrote."


class PairingError(Exception):
    """The message names the file and the fix, and no secret."""


@dataclass(frozen=True)
class Pairing:
    name: str
    url: str  # where the aggregator finds the partner
    public_key: bytes
    secret: bytes = field(repr=False)
    verify_key: bytes = field(repr=False)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Pairing:
        """Read pairing.json. Raises PairingError if it is missing or damaged."""
        try:
            fields = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise PairingError(f"{path}: {error.strerror}. {_ADVICE}") from None
        except (ValueError, RecursionError):
            raise PairingError(f"{path}: this is not JSON. {_ADVICE}") from None
        try:
            return cls._read(fields)
        except ValueError as error:
            raise PairingError(f"{path}: {error}") from None

    @classmethod
    def _read(cls, fields: object) -> Pairing:
        if not isinstance(fields, dict) or "secret" not in fields:
            raise ValueError(f"this holds no pairing secret. {_ADVICE}")
        if fields.get("format") != FORMAT:
            raise ValueError(f"this is not a pairing of format {FORMAT}. Upgrade Hubbub.")
        patterns = {key: f"[0-9a-f]{{{2 * length}}}" for key, length in _LENGTHS.items()}
        for key, pattern in {"name": ".+", "url": ".+", **patterns}.items():
            if not isinstance(fields.get(key), str) or not re.fullmatch(pattern, fields[key]):
                raise ValueError(f"its {key} is missing or damaged. {_ADVICE}")
        keys = (bytes.fromhex(fields[key]) for key in _LENGTHS)
        return cls(checked_name(fields["name"]), checked_url(fields["url"]), *keys)

    def public(self) -> dict[str, object]:
        """Return what partner.json holds."""
        key = self.public_key.hex()
        return {"format": FORMAT, "name": self.name, "url": self.url, "public_key": key}

    def stored(self) -> dict[str, object]:
        """Return what pairing.json holds, which includes the secrets."""
        return {**self.public(), "secret": self.secret.hex(), "verify_key": self.verify_key.hex()}

    @property
    def verify_key_sha256(self) -> bytes:
        return hashlib.sha256(self.verify_key).digest()

    @property
    def authorization(self) -> str:
        return f"Bearer {self.secret.hex()}"


def checked_name(name: str) -> str:
    """Return a partner's name, trimmed. Raises ValueError unless a lock can hold it."""
    name = name.strip()
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise ValueError(f"the name must have 1 to {MAX_NAME} printable characters.")
    return name


def checked_url(url: str) -> str:
    """Return a partner's URL without its last slash. Raises ValueError unless it is safe to send
    the pairing secret there.
    """
    try:
        parts = urlsplit(url)
        is_plain = parts.port != 0 and not re.search("[ ?#@]", url) and url.isprintable()
        if not (is_plain and parts.hostname and parts.scheme in ("http", "https")):
            raise ValueError
    except ValueError:
        raise ValueError("the url must be like https://partner.example.org.") from None
    if parts.scheme == "http" and not _is_loopback(parts.hostname):
        raise ValueError("the url must start with https://, except on loopback.")
    if len(url) > MAX_URL:
        raise ValueError(f"the url must have {MAX_URL} characters at most.")
    return parts.geturl().rstrip("/")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
