"""Posting JSON to an address that the user gave, when the request or the address is a secret."""

import http.client
import json
import urllib.error
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import click
from yarl import URL

from hubbub.core.terminal import printable
from hubbub_dashboards.app import is_loopback

_TIMEOUT = 30
_LONGEST_REPLY = 1 << 20


class PostReply(NamedTuple):
    status: int
    text: str

    def describe(self) -> str:
        """Give the status and the start of the text, for an error message."""
        if 300 <= self.status < 400:
            return f"{self.status}, a redirect, which is not followed. Give the final address."
        return printable(f"{self.status}: {' '.join(self.text.split()):.200}".rstrip(": "))


def read_url(ctx: click.Context, param: click.Parameter, text: str | None) -> URL | None:
    """Check an address that a secret will go to. This is a Click callback.

    Its errors never repeat the address, since a webhook's is itself the secret.
    """
    if text is None:
        return None
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host and url.port and "@" not in url.authority:
            if url.scheme == "http" and not is_loopback(url.host):
                raise click.BadParameter(
                    "use https://, or anyone on the way could read the secret."
                )
            return url
    raise click.BadParameter("give an address like https://example.com/path, with no password.")


def post_json(url: URL, body: object, headers: Mapping[str, str] = {}) -> PostReply:
    """Post `body`, and return the reply whatever its status. Fail the command if none comes."""
    own = {"Content-Type": "application/json", "User-Agent": "hubbub"}
    request = urllib.request.Request(str(url), json.dumps(body).encode(), own | dict(headers))
    # Plain HTTP is for this machine alone, so it must not go through a proxy.
    proxies = urllib.request.ProxyHandler({} if url.scheme == "http" else None)
    try:
        try:
            reply = urllib.request.build_opener(_NoRedirects, proxies).open(request, None, _TIMEOUT)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return PostReply(reply.status, reply.read(_LONGEST_REPLY).decode(errors="replace"))
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        cause = printable(f"{getattr(error, 'reason', error)!s:.200}")
        raise click.ClickException(f"No reply came from {url.origin()}: {cause}") from None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the secret elsewhere, and turn the POST into a GET that succeeds."""

    def redirect_request(self, *arguments: object, **more: object) -> None:
        return None
