"""The public HTTP intake.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""

from hubbub_collector._collector import Limits, collecting
from hubbub_collector._counters import OUTCOMES, Totals, new_totals
from hubbub_collector._limiter import rate_limit
from hubbub_collector._listening import bind, listening
from hubbub_collector._prometheus import make_metrics
from hubbub_collector._senders import Network

__all__ = [
    "OUTCOMES",
    "Limits",
    "Network",
    "Totals",
    "bind",
    "collecting",
    "listening",
    "make_metrics",
    "new_totals",
    "rate_limit",
]
