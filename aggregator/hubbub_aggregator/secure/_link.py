"""The aggregator's requests to a partner. Each can be repeated, and gets the same answer."""

import asyncio
import io
import time
from typing import TypeVar

import aiohttp
import msgspec
from aiohttp import hdrs
from msgspec import Struct, msgpack

from hubbub import Plan
from hubbub.exchange import messages
from hubbub.exchange.messages import Batch, BatchPart, NoisyShare, Refusal, Verdicts
from hubbub.exchange.pairing import Pairing

T = TypeVar("T")

_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=10, sock_read=120)
_LONGEST_WAIT = 60
_PATIENCE = 180  # seconds for which one request is put off, before the operator hears of it
_LONGEST_QUOTE = 300


class PartnerError(Exception):
    """The partner is away or unusable. Nothing is lost, and the message says what to do."""


class Conflict(PartnerError):
    """The partner will never serve this request."""

    def __init__(self, message: str, refusal: Refusal) -> None:
        super().__init__(message)
        self.refusal = refusal


class PartnerLink:
    """Sends requests to one partner. Each method raises `PartnerError` if it fails."""

    def __init__(self, session: aiohttp.ClientSession, pairing: Pairing) -> None:
        self._session = session
        self.pairing = pairing
        self._shown: set[bytes] = set()

    async def introduce(self, plan: Plan) -> None:
        """Send the plan's lock, once, and check that the partner has our verification key."""
        if plan.sha256 not in self._shown:
            await self._show(plan)

    async def verify(self, plan: Plan, requests: list[bytes]) -> Verdicts:
        """Ask for the partner's verdict on each upload, given as its verification request."""
        reply = await self._post(plan, "verify", messages.Verify(requests), Verdicts)
        self._expect(len(reply.verdicts) == len(requests))
        return reply

    async def send_part(self, plan: Plan, part: BatchPart) -> None:
        """Have the partner add up its own shares of the reports that `part` lists."""
        reply = await self._post(plan, "parts", part, messages.PartTaken)
        self._expect(reply.name == part.name(plan.sha256))

    async def reveal(self, plan: Plan, batch: Batch) -> NoisyShare:
        """Ask for the partner's noisy share of the batch."""
        reply = await self._post(plan, "batches", batch, NoisyShare)
        self._expect(reply.batch == batch.name())
        return reply

    def error(self, trouble: str) -> PartnerError:
        """Make an error that names this partner. `trouble` is the rest of the sentence."""
        return PartnerError(f"The partner {self.pairing.name} at {self.pairing.url} {trouble}")

    def _expect(self, holds: bool) -> None:
        if not holds:
            raise self.error("answered another question than was asked. Tell its operator.")

    async def _post(self, plan: Plan, route: str, message: Struct, reply: type[T]) -> T:
        await self.introduce(plan)
        request = "POST", f"{plan.sha256.hex()}/{route}", msgpack.encode(message)
        try:
            return await self._request(*request, reply)
        except Conflict as conflict:
            if conflict.refusal.reason != messages.UNKNOWN_LOCK:
                raise
        await self._show(plan)
        return await self._request(*request, reply)

    async def _show(self, plan: Plan) -> None:
        reply = await self._request("PUT", plan.sha256.hex(), bytes(plan), messages.LockTaken)
        if reply.verify_key_sha256 != self.pairing.verify_key_sha256:
            raise self.error("has another verification key. Ask it for its pairing.json again.")
        if not reply.keeps_deposits:
            raise self.error("runs a Hubbub from before 0.3. Ask its operator to upgrade it.")
        self._shown.add(plan.sha256)

    async def _request(self, method: str, path: str, body: bytes, reply: type[T]) -> T:
        deadline = time.monotonic() + _PATIENCE
        while True:
            status, wait, answer = await self._exchange(method, path, body)
            try:
                if status == 200:
                    return msgpack.decode(answer, type=reply)
                refusal = msgspec.json.decode(answer, type=Refusal)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                raise self.error(
                    f"answered {status}, and not as a Hubbub partner does. It may be down behind "
                    "its proxy, or the url in pairing.json may be wrong."
                ) from None
            if refusal.reason not in messages.TRY_AGAIN:
                raise self._refused(status, refusal)
            if time.monotonic() >= deadline:
                raise self.error(f"has put off a request for minutes: {_quoted(refusal.message)}")
            await asyncio.sleep(min(int(wait) if wait.isdecimal() else 1, _LONGEST_WAIT) or 1)

    async def _exchange(self, method: str, path: str, body: bytes) -> tuple[int, str, bytes]:
        headers = {
            hdrs.AUTHORIZATION: self.pairing.authorization,
            hdrs.CONTENT_TYPE: messages.CONTENT_TYPE,
            hdrs.ACCEPT_ENCODING: "identity",
        }
        try:
            async with self._session.request(
                method,
                f"{self.pairing.url}/v1/locks/{path}",
                data=io.BytesIO(body),
                headers=headers,
                timeout=_TIMEOUT,
                allow_redirects=False,
                auto_decompress=False,
            ) as response:
                answer = bytearray()
                async for chunk in response.content.iter_any():
                    answer += chunk
                    self._expect(len(answer) <= messages.MAX_BODY)
                wait = response.headers.get(hdrs.RETRY_AFTER, "")[:9]
                return response.status, wait, bytes(answer)
        except (aiohttp.ClientError, OSError) as error:  # a timeout is an OSError
            raise self.error(f"can't be reached: {_cause(error)}") from None

    def _refused(self, status: int, refusal: Refusal) -> PartnerError:
        if status == 401:
            return self.error("refuses the pairing secret. Ask it for its pairing.json again.")
        error = self.error(f"refuses: {_quoted(refusal.message)}")
        return Conflict(str(error), refusal) if status in (404, 409) else error


def _cause(error: Exception) -> str:
    """Say in plain words why a connection failed, and what to do."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        fault = _quoted(getattr(error.certificate_error, "verify_message", ""))
        return f"its TLS certificate is not trusted ({fault}). Tell its operator."
    if isinstance(error, aiohttp.ClientSSLError):
        return "it does not speak TLS there. Check the url in pairing.json."
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name is not known. Check the url in pairing.json, and this server's DNS."
    if isinstance(error, TimeoutError):
        return "it took too long to answer. Ask its operator if it runs."
    if isinstance(error, aiohttp.ClientConnectorError):
        return "nothing answers at that address. Ask its operator if it runs."
    return "the connection broke. Ask its operator if it runs."


def _quoted(text: str) -> str:
    """Shorten the partner's text and drop control characters, as it goes to logs and terminals."""
    return "".join(filter(str.isprintable, text[:_LONGEST_QUOTE]))
