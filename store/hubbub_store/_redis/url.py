"""Reading a Redis URL. No error quotes it: a mistyped one may have its password anywhere."""

from configparser import RawConfigParser
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from hubbub_store._protocol import StoreError

Address = tuple[str, int]
_SCHEMES = ("redis", "rediss", "redis+cluster", "rediss+cluster")
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_check_hostname")
_DEFAULT_PORT = 6379
_FORM = (
    "Write it as redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], with any / ? # % [ ] in the password "
    "percent-encoded."
)


@dataclass(frozen=True)
class Location:
    name: str  # the URL without credentials or options, for messages
    address: str  # the whole URL, with PASSWORD in place of a password
    seeds: list[Address]
    cluster: bool
    tls: bool
    options: dict[str, Any] = field(repr=False)  # for redis-py's connections


def parse(url: str) -> Location:
    """Read a Redis URL. Raise `StoreError`, without quoting the URL, if it can't be used."""
    try:
        return _parse(url)
    except ValueError:
        raise StoreError(f"The store's URL can't be read. {_FORM}") from None


def _parse(url: str) -> Location:
    parts = urlsplit(url.strip())
    if "sentinel" in parts.scheme or "unix" in parts.scheme or "socket" in parts.scheme:
        raise StoreError(
            "Hubbub can't use Redis through Sentinel or a Unix socket. Give a redis:// URL whose "
            "address always leads to the master."
        )
    if parts.scheme not in _SCHEMES:
        schemes = ", ".join(f"{scheme}://" for scheme in _SCHEMES)
        raise StoreError(f"The store's URL must start with one of {schemes}. Or name a file.")
    cluster, tls = parts.scheme.endswith("+cluster"), parts.scheme.startswith("rediss")
    hosts = parts.netloc.rpartition("@")[2]
    seeds = [_address(host) for host in hosts.split(",")]
    database = int(parts.path.removeprefix("/") or 0)
    if "#" in url or "@" in parts.query or database < 0 or (len(seeds) > 1 and not cluster):
        raise ValueError
    if cluster and database:
        raise StoreError("A Redis Cluster has only database 0. Remove the number from the URL.")
    options: dict[str, Any] = dict(parse_qsl(parts.query, strict_parsing=True))
    if not options.keys() <= set(_TLS_OPTIONS if tls else ()):
        raise StoreError(
            "The store's URL has an unknown option. Only rediss:// and rediss+cluster:// take "
            f"any: {', '.join(_TLS_OPTIONS)}."
        )
    if tls:
        options["ssl_check_hostname"] = _boolean(options.get("ssl_check_hostname", "true"))
    options["db"] = database
    options["username"] = unquote(parts.username or "") or None
    options["password"] = unquote(parts.password or "") or None
    user = f"{parts.username}:PASSWORD@" if parts.password else ""
    address = parts._replace(netloc=user + hosts).geturl()
    return Location(f"{parts.scheme}://{hosts}{parts.path}", address, seeds, cluster, tls, options)


def _boolean(text: str) -> bool:
    if text.lower() not in RawConfigParser.BOOLEAN_STATES:
        raise StoreError("In the store's URL, ssl_check_hostname must be true or false.")
    return RawConfigParser.BOOLEAN_STATES[text.lower()]


def _address(text: str) -> Address:
    parts = urlsplit(f"//{text}")
    if not parts.hostname or parts.port == 0:
        raise ValueError
    parts.hostname.encode("idna")  # raises what connecting would
    return parts.hostname, parts.port or _DEFAULT_PORT
