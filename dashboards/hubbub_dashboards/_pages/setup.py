"""The list of apps, and what to do while there is no app or no upload."""

from datetime import datetime

from aiohttp import web

from hubbub_collector import Reason
from hubbub_dashboards._catalog import list_apps
from hubbub_dashboards._health import health, is_ahead
from hubbub_dashboards._pages.health import intake_words, publish_command
from hubbub_dashboards._pages.render import redirect, render
from hubbub_dashboards._pages.trial_code import javascript_trial, python_trial
from hubbub_dashboards._pages.view import View, open_view
from hubbub_dashboards._site import SITE

routes = web.RouteTableDef()
_DEFAULT_COLLECTOR = "http://127.0.0.1:8470"
_TRIAL_SECONDS = 600  # a refusal this recent may be of the reader's own trial


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    site = request.app[SITE]
    listed = await list_apps(site.store)
    if len(listed) == 1:
        return redirect(site.url(f"/apps/{listed[0].app}"))
    apps, command = [each.app for each in listed], publish_command(site)
    return render(request, "home.html", listed=listed, apps=apps, publish_command=command)


@routes.get("/apps/{app}/setup")
async def setup(request: web.Request) -> web.Response:
    return await setup_page(request, await open_view(request, "/setup"))


@routes.get("/apps/{app}/arrivals")
async def arrivals(request: web.Request) -> web.Response:
    view = await open_view(request)
    return render(request, "arrivals.html", view=view, **await _arrivals(view))


async def setup_page(request: web.Request, view: View) -> web.Response:
    """Render the page that shows how to send a first upload, and whether one has arrived."""
    plan = view.plans[-1]
    url = view.site.collector_url or _DEFAULT_COLLECTOR
    code = {"python": python_trial(plan, url), "javascript": javascript_trial(plan, url)}
    return render(request, "setup.html", view=view, plan=plan, code=code, **await _arrivals(view))


async def _arrivals(view: View) -> dict[str, object]:
    """Return the template variables that say what the collector has accepted or refused.

    Some refused uploads, such as those under an unknown plan, name no app. They may be the reader's
    trial or another app's, so they are shown apart from this app's own state.
    """
    now = view.site.clock()
    state = await health(view.site.store, now)

    def is_recent(at: datetime) -> bool:
        return now - at.timestamp() < _TRIAL_SECONDS and not is_ahead(at.timestamp(), now)

    accepted = next((each for each in state.accepted if each.app == view.app), None)
    if accepted and is_ahead(accepted.last_at.timestamp(), now):
        accepted = None
    recent = [each for each in state.last_rejections if is_recent(each.at)]
    own = [each for each in recent if each.app == view.app]
    unnamed = [each for each in recent if not each.app and each.reason != Reason.MALFORMED]
    if all(plan.published or not is_recent(plan.last_at) for plan in state.unknown_plans):
        unnamed = [each for each in unnamed if each.reason != Reason.UNKNOWN_PLAN]
    is_latest = own and not (accepted and accepted.last_at > own[0].at)
    return {
        "app": view.app,
        "state": state,
        "uploads": sum(period.uploads for period in await view.activity()),
        "min_crowd": view.plans[-1].min_crowd,
        "accepted": accepted,
        "refused": own[0] if is_latest else None,
        "others_refused": bool(own),
        "unnamed": next(iter(unnamed), None),
        "waiting": [each for each in state.pending if each.app == view.app and each.why],
        **intake_words(view.site),
    }
