"""Whether uploads are getting in, and how soon they are counted."""

import shlex
from datetime import datetime
from typing import NamedTuple

from aiohttp import web

from hubbub_aggregator.secure import DROP_REASONS
from hubbub_collector import RETRIED, Reason
from hubbub_dashboards._health import health, moment
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._site import SITE, Site

routes = web.RouteTableDef()
_SLOW_SECONDS = 10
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


def time_of(at: datetime) -> str:
    """Format a time as "7 Dec 2026, 14:00:05"."""
    return f"{at.day} {at:%b %Y, %H:%M:%S}"


def intake_words(site: Site) -> dict[str, object]:
    """Return the template variables that intake.html and the pages that use it need."""
    return {
        "explain": explain,
        "time_of": time_of,
        "now": moment(site.clock()),
        "publish_command": publish_command(site),
    }


@routes.get("/health")
async def health_page(request: web.Request) -> web.Response:
    site = request.app[SITE]
    state = await health(site.store, site.clock())
    apps = sorted({plan.app for plan in await site.store.plans()})
    slow = state.lag_seconds > _SLOW_SECONDS
    return render(request, "health.html", state=state, apps=apps, slow=slow, **intake_words(site))
