"""Whether uploads are getting in, and how soon they are counted."""

import re
import shlex
from datetime import datetime
from functools import partial
from typing import NamedTuple

from aiohttp import web

from hubbub_aggregator.secure import DROP_REASONS
from hubbub_collector import RETRIED, Reason
from hubbub_dashboards._health import health, is_ahead, moment
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._site import SITE, Site
from hubbub_dashboards.wording import duration

routes = web.RouteTableDef()
_SLOW_SECONDS = 10
_STORE_COMMAND = re.compile(r"`(hubbub (?:aggregator|clock|promote|reveal)\b[^`]*)`")
_WRONGLY_DATED = "while a server’s clock was ahead"
# For each reason: its title, and what to do.
_REASONS: dict[str, tuple[str, str]] = {
    Reason.UNKNOWN_PLAN: ("Unknown plan", "An app has a lock that this server lacked."),
    Reason.UNKNOWN_VERSION: ("Newer format", "Upgrade Hubbub on the server."),
    Reason.FUTURE_PERIOD: (
        "Dated in the future",
        "A device’s clock is ahead. If there are many, check the server’s clock.",
    ),
    Reason.RATE_LIMITED: (
        "Rate limited",
        "One address sent too many. Behind a proxy, set `--trusted-proxies`.",
    ),
    Reason.BUSY: ("Server busy", "The store was down, took no writes or could not keep up."),
    Reason.TOO_OLD: (
        "Dated too long ago",
        "A device’s clock is behind, or it was away for more than `--max-age` days. If there are "
        "many, check the server’s clock.",
    ),
    Reason.MALFORMED: ("Not an upload", "A public port always gets some junk."),
    Reason.INVALID: (
        "Does not fit its plan",
        "Forged, or from a faulty SDK. If there are many, check the SDK that you ship.",
    ),
    Reason.TOO_LARGE: ("Too large", "The request was over 1 MiB. The SDK never sends one."),
}


class Explained(NamedTuple):
    title: str
    fate: str
    advice: str


def explain(reason: str) -> Explained:
    """Say what a reason for refusing an upload means, what became of it, and what to do."""
    if reason in DROP_REASONS and reason not in _REASONS:
        title = reason.replace("_", " ").capitalize()
        return Explained(title, "Accepted, then dropped", DROP_REASONS[reason])
    title, advice = _REASONS.get(reason, (reason, ""))
    return Explained(title, "Sent again later" if reason in RETRIED else "Dropped", advice)


def publish_command(site: Site) -> str:
    """Return the shell command that publishes a lock to this dashboard's store."""
    return f"hubbub publish hubbub.lock --store {shlex.quote(site.store.address)}"


def with_store(site: Site, text: str) -> str:
    """Add this dashboard's store to each command in `text` that needs it to run as written."""
    store = shlex.quote(site.store.address)
    return _STORE_COMMAND.sub(lambda found: f"`{found[1]} --store {store}`", text)


def time_of(at: datetime) -> str:
    """Format a time as "7 Dec 2026, 14:00:05"."""
    return f"{at.day} {at:%b %Y, %H:%M:%S}"


def _dated(now: float, at: datetime) -> str:
    return _WRONGLY_DATED if is_ahead(at.timestamp(), now) else f"on {time_of(at)}"


def _ago(now: float, at: datetime) -> str:
    if is_ahead(at.timestamp(), now):
        return _WRONGLY_DATED
    return f"{duration(max(now - at.timestamp(), 0))} ago"


def intake_words(site: Site) -> dict[str, object]:
    """Return the template variables that intake.html and the pages that use it need."""
    now = site.clock()
    return {
        "explain": explain,
        "dated": partial(_dated, now),
        "ago": partial(_ago, now),
        "is_ahead": lambda at: is_ahead(at.timestamp(), now),
        "with_store": partial(with_store, site),
        "time_of": time_of,
        "now": moment(now),
        "publish_command": publish_command(site),
    }


@routes.get("/health")
async def health_page(request: web.Request) -> web.Response:
    site = request.app[SITE]
    state = await health(site.store, site.clock())
    apps = sorted({plan.app for plan in await site.store.plans()})
    slow = state.lag_seconds > _SLOW_SECONDS
    return render(request, "health.html", state=state, apps=apps, slow=slow, **intake_words(site))
