"""Where uploads go. It is parsed by hand, since `urllib.parse` is too slow for every start."""

from __future__ import annotations

_ROUTE = "/v1/reports"
_EXAMPLE = '"https://telemetry.example.com"'
_PARTS = {"?": "a query", "#": "a fragment", " ": "a space", "\\": "a backslash"}


def endpoint(url: str, *, needs_tls: bool = False) -> str:
    """Return the URL to which uploads are posted. Raises ValueError for a `url` at which nothing
    would arrive. The message does not quote it, as it may hold a password.
    """
    scheme, _, rest = url.strip().partition("://") if isinstance(url, str) else ("", "", "")
    scheme, (authority, slash, path) = scheme.lower(), rest.partition("/")
    if scheme not in ("http", "https") or not authority:
        raise ValueError(f"url must be the collector's, like {_EXAMPLE}")
    if "@" in authority:
        raise ValueError("url must have no user or password: the collector takes none")
    for sign, part in _PARTS.items():
        if sign in rest:
            raise ValueError(f"url must not have {part}; give it like {_EXAMPLE}")
    if not rest.isprintable() or not path.isascii():
        raise ValueError("url must have no control character, and its path must be percent-encoded")
    host, colon, port = authority.rpartition(":")
    if not colon or "]" in port:
        host, port = authority, ""
    if not host or (port and not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 2**16)):
        raise ValueError("url must have a host, and any port must be from 1 to 65535")
    if needs_tls and scheme != "https" and not _is_loopback(host):
        raise ValueError("url must start with https:// in secure mode, except on loopback")
    return f"{scheme}://{authority}{slash}{path}".rstrip("/").removesuffix(_ROUTE) + _ROUTE


def _is_loopback(host: str) -> bool:
    first, *others = host.split(".")
    is_address = len(others) == 3 and all(part.isascii() and part.isdecimal() for part in others)
    return host.lower() in ("localhost", "[::1]") or (is_address and first == "127")
