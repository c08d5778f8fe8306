"""One request to the collector, and what its reply means. Loaded only when something is sent."""

from __future__ import annotations

import encodings.idna  # noqa: F401  # or the first connection would import it, outside `loading`
import http.client
import ssl
import sys
import time
import urllib.request
from collections.abc import Callable
from typing import Any, NamedTuple

from hubbub.core.receipt import read_receipt, retry_after
from hubbub.core.rule.outbox import LONGEST_WAIT

_TIMEOUT = 10
_MAX_REPLY = 64 * 1024
_HEADERS = ("Host", "Content-Type", "Content-Length", "User-Agent", "Proxy-Authorization")
_FINAL = (202, 400, 413)


class Reply(NamedTuple):
    done: list[int]  # the positions of the uploads that need no retry
    error: str | None
    pause: float = 0  # the seconds that the collector asks for
    counted: bool = False  # whether it has stored any of the uploads


class _Discreet(http.client.HTTPConnection):
    before_sending: Callable[[], None]

    def connect(self) -> None:
        super().connect()
        self.before_sending()

    def putheader(self, header: str | bytes, *values: Any) -> None:
        # Tracing libraries patch http.client to add ids that would tie an upload to its user.
        if header in _HEADERS:
            super().putheader(header, *values)


class _DiscreetTLS(_Discreet, http.client.HTTPSConnection):
    pass


class _Handler(urllib.request.AbstractHTTPHandler):
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, context: ssl.SSLContext | None, before_sending: Callable[[], None]) -> None:
        super().__init__()
        self._context = context
        self._before_sending = before_sending

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        def connection(host: str, **options: Any) -> _Discreet:
            secure = request.type == "https"
            made = (
                _DiscreetTLS(host, context=self._context, **options)
                if secure
                else _Discreet(host, **options)
            )
            made.before_sending = self._before_sending
            return made

        return self.do_open(connection, request)

    https_open = http_open


class _Proxies(urllib.request.ProxyHandler):
    def proxy_open(self, request: urllib.request.Request, proxy: str, scheme: str) -> Any:
        # To go round the proxy would show the address that its user hides.
        if proxy.lower().startswith("socks") and not urllib.request.proxy_bypass_environment(  # type: ignore[attr-defined]
            request.host
        ):
            raise OSError("a SOCKS proxy is set, and only HTTP proxies work")
        return super().proxy_open(request, proxy, scheme)


class Collector:
    """`before_sending` runs once the connection is up, and may raise to call the request off."""

    def __init__(
        self, endpoint: str, context: ssl.SSLContext | None, before_sending: Callable[[], None]
    ) -> None:
        self._endpoint = endpoint
        if endpoint.lower().startswith("https:"):
            # Explicit, because some apps turn off the checks of urllib's default context.
            context = context or ssl.create_default_context()
        # An opener of our own: no cookies or handlers of the host app's, and no redirects.
        self._opener = urllib.request.OpenerDirector()
        self._opener.addheaders = [("User-Agent", "hubbub")]
        self._opener.add_handler(_Proxies(_proxies()))
        self._opener.add_handler(urllib.request.UnknownHandler())
        self._opener.add_handler(_Handler(context, before_sending))

    def post(self, uploads: list[bytes]) -> Reply:
        """Send these uploads in one request, and return what came of it."""
        headers = {"Content-Type": "application/msgpack"}
        request = urllib.request.Request(self._endpoint, b"".join(uploads), headers)
        try:
            with self._opener.open(request, timeout=_TIMEOUT) as response:
                pause = min(retry_after(response.headers["Retry-After"], time.time()), LONGEST_WAIT)
                return _interpret(response.status, response.read(_MAX_REPLY), len(uploads), pause)
        except (OSError, http.client.HTTPException) as error:
            return Reply([], f"could not reach the collector: {error!r:.200}")


def _proxies() -> dict[str, str]:
    # Asking macOS for the system's proxies crashes a process that was forked.
    if sys.platform == "darwin":
        named = urllib.request.getproxies_environment()
    else:
        named = urllib.request.getproxies()
    proxies = {scheme: named.get(scheme) or named.get("all") for scheme in ("http", "https")}
    return {scheme: proxy for scheme, proxy in proxies.items() if proxy}


def _interpret(status: int, body: bytes, sent: int, pause: float) -> Reply:
    receipt = read_receipt(body, sent)
    if receipt is None:
        return Reply([], f"the reply ({status}) was not a Hubbub collector's", pause)
    done = [at for at in range(sent) if at not in receipt.retry] if status in _FINAL else []
    if status == 202 and not receipt.rejected:
        return Reply(done, None, counted=True)
    error = f"the collector answered {status}: {receipt.rejected!r:.200}"
    return Reply(done, error, pause, counted=status == 202)
