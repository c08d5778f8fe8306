"""Why an upload was not stored. Replies, Prometheus and the store's counts all use these names."""

from enum import StrEnum


class Reason(StrEnum):
    """In order of precedence: when nothing is stored, the first that applies sets the status.

    Those that ask for a retry come first, so that a sender never deletes what could be stored.
    """

    BUSY = "busy"
    RATE_LIMITED = "rate_limited"
    UNKNOWN_VERSION = "unknown_version"
    UNKNOWN_PLAN = "unknown_plan"
    FUTURE_PERIOD = "future_period"
    TOO_LARGE = "too_large"
    MALFORMED = "malformed"
    INVALID = "invalid"
    TOO_OLD = "too_old"


STATUS = {
    Reason.BUSY: 503,
    Reason.RATE_LIMITED: 429,
    Reason.UNKNOWN_VERSION: 409,
    Reason.UNKNOWN_PLAN: 409,
    Reason.FUTURE_PERIOD: 409,
    Reason.TOO_LARGE: 413,
    Reason.MALFORMED: 400,
    Reason.INVALID: 400,
    Reason.TOO_OLD: 400,
}
RETRIED = frozenset(reason for reason, status in STATUS.items() if status not in (400, 413))
