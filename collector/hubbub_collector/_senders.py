"""Telling senders apart for the rate limit. No other code looks at an address."""

import secrets
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from aiohttp import hdrs, web

Network = IPv4Network | IPv6Network

_IPV6_PREFIX_BYTES = 7  # a /56: what a provider commonly gives one customer
_MAX_HOPS = 16
_SALT = secrets.token_bytes(16)


def sender_of(request: web.BaseRequest, proxies: Sequence[Network]) -> int:
    """Return the number by which the rate limit knows this request's sender."""
    return sender_at(request.remote, request.headers.getall(hdrs.X_FORWARDED_FOR, ()), proxies)


def sender_at(peer: str | None, forwarded_for: Sequence[str], proxies: Sequence[Network]) -> int:
    """A salted hash of the nearest address that is not a trusted proxy's.

    Each proxy appends the address that it saw to X-Forwarded-For, so the list is read from the
    right, and only as long as a trusted proxy wrote it. The rest is whatever the sender liked.
    """
    address = _parse(peer or "")
    for hop in reversed(",".join(forwarded_for).rsplit(",", _MAX_HOPS)):
        if address is None or not any(address in network for network in proxies):
            break
        if (earlier := _parse(hop.strip())) is None:
            break
        address = earlier
    return hash(_SALT + (address.packed[:_IPV6_PREFIX_BYTES] if address else b""))


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    # Some load balancers add the port: 192.0.2.1:443 or [2001:db8::1]:443.
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return address if isinstance(address, IPv4Address) else address.ipv4_mapped or address
