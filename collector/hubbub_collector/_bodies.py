"""Reading request bodies, within limits of size, time and memory."""

import asyncio

from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError

from hubbub_collector._framing import MAX_BODY
from hubbub_collector._reasons import Reason

BODY_TIMEOUT = 30.0
MAX_BUFFERED = 64 << 20  # of all the bodies that are still arriving
_SMALL_BODY = 1 << 14  # read even then, so that large slow bodies can't shut devices out


class BodyReader:
    def __init__(self) -> None:
        self._buffered = 0
        self.arriving = 0

    async def read(self, request: web.Request) -> bytes | Reason:
        """Return a request's body, or the reason to refuse it. Raise a 408 if it never ends."""
        # Reports are noise and don't compress, so nothing is ever inflated.
        if request.headers.get(hdrs.CONTENT_ENCODING, "identity").lower() != "identity":
            return Reason.MALFORMED
        content = request.content
        try:
            if content.is_eof():
                body = content.read_nowait()
                return body if len(body) <= MAX_BODY else Reason.TOO_LARGE
            if (request.content_length or 0) > MAX_BODY:
                return Reason.TOO_LARGE
            async with asyncio.timeout(BODY_TIMEOUT):
                return await self._gather(request)
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            # TimeoutError is an OSError. In every case the fault may be the network's.
            timeout = web.HTTPRequestTimeout()
            timeout.force_close()
            raise timeout from None

    async def _gather(self, request: web.Request) -> bytes | Reason:
        body = bytearray()
        self.arriving += 1
        try:
            while chunk := await request.content.readany():
                body += chunk
                self._buffered += len(chunk)
                if len(body) > MAX_BODY:
                    return Reason.TOO_LARGE
                if self._buffered > MAX_BUFFERED and len(body) > _SMALL_BODY:
                    return Reason.BUSY
            return bytes(body)
        finally:
            self.arriving -= 1
            self._buffered -= len(body)
