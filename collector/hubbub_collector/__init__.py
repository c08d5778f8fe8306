"""The public HTTP intake.

`collecting` runs it. `listening` and the rate limit also serve Hubbub's other ports, and the topics
are of the notes that it leaves in the store for Health.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""

from hubbub_collector._collector import collecting
from hubbub_collector._counters import (
    ACCEPTED_TOPIC,
    OUTCOMES,
    REFUSED_TOPIC,
    UNKNOWN_PLAN_TOPIC,
    Totals,
    new_totals,
)
from hubbub_collector._intake import Limits
from hubbub_collector._limiter import Limiter, rate_limit
from hubbub_collector._listening import bind, listening
from hubbub_collector._prometheus import make_metrics
from hubbub_collector._readiness import refusal_of
from hubbub_collector._reasons import RETRIED, Reason
from hubbub_collector._senders import Network, sender_of

__all__ = [
    "ACCEPTED_TOPIC",
    "OUTCOMES",
    "REFUSED_TOPIC",
    "RETRIED",
    "UNKNOWN_PLAN_TOPIC",
    "Limiter",
    "Limits",
    "Network",
    "Reason",
    "Totals",
    "bind",
    "collecting",
    "listening",
    "make_metrics",
    "new_totals",
    "rate_limit",
    "refusal_of",
    "sender_of",
]
