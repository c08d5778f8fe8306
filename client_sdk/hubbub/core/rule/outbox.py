"""Sealed uploads that wait to be sent, and when to try next."""

from __future__ import annotations

from hubbub.core.periods import CLOCK_SLACK, DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypedDict

    class SealedUpload(TypedDict):
        number: int  # how many periods the device had sealed by then
        start: int
        end: int
        body: str  # in hexadecimal


MAX_UPLOADS = 200
MAX_BYTES = 2 * 1024 * 1024  # every run reads them
FIRST_WAIT = 60
LONGEST_WAIT = DAY
_BATCH_DIGITS = 2 * 256 * 1024


class Outbox:
    """`failures` counts the requests since the last one that settled an upload, `retry_at` is the
    time before which no request is made, and `error` says what went wrong with the last one.
    """

    def __init__(
        self,
        uploads: Iterable[SealedUpload] = (),
        failures: int = 0,
        retry_at: float | None = None,
        error: str | None = None,
    ) -> None:
        self.uploads = list(uploads)
        self.failures = failures
        self.retry_at = retry_at
        self.error = error

    def add(self, upload: SealedUpload) -> None:
        """Queue an upload. An older one is given up once `MAX_UPLOADS` later ones are sealed, sent
        or not, or when later ones that wait fill `MAX_BYTES`. No size depends on a value.
        """
        oldest = upload["number"] - MAX_UPLOADS
        self.uploads = [*(each for each in self.uploads if each["number"] > oldest), upload]
        while sum(len(each["body"]) for each in self.uploads[1:]) >= 2 * MAX_BYTES:
            del self.uploads[0]

    def batch(self, now: float) -> list[SealedUpload]:
        """Return the oldest uploads, as many as one request takes, but none from the future."""
        batch: list[SealedUpload] = []
        digits = 0
        for upload in self.uploads:
            if upload["start"] <= now + CLOCK_SLACK and digits < _BATCH_DIGITS:
                batch.append(upload)
                digits += len(upload["body"])
        return batch

    def due_at(self, now: float) -> float:
        """Return the time of the next request, or infinity if there is nothing to send."""
        if not self.batch(now):
            return float("inf")
        # A wait longer than any that is ever set comes from a clock that has since gone back.
        if self.retry_at is None or self.retry_at > now + LONGEST_WAIT + CLOCK_SLACK:
            return now
        return self.retry_at

    def expect_failure(self, now: float, jitter: float) -> None:
        """Count a request as failed before it is made. Other processes then stay away meanwhile,
        and later runs back off even if this one dies before the reply. `jitter` is from 0 to 1.
        """
        wait = FIRST_WAIT * 4 ** min(self.failures, 6) * (1 + jitter)
        self.retry_at = now + min(wait, LONGEST_WAIT)
        self.failures += 1
        self.error = "the collector has not answered"

    def settle(self, done: list[SealedUpload], error: str | None, not_before: float) -> None:
        """Take in a reply. The uploads that are `done` will never need sending again."""
        self.uploads = [upload for upload in self.uploads if upload not in done]
        self.error = error
        if done:
            self.failures = 0
            self.retry_at = None
        elif self.retry_at is not None:
            self.retry_at = max(self.retry_at, not_before)
