"""Whether uploads are getting in, and how soon they are counted."""

from aiohttp import web

from hubbub_dashboards._catalog import health, list_apps
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._site import SITE

routes = web.RouteTableDef()
_SLOW_SECONDS = 10


@routes.get("/health")
async def health_page(request: web.Request) -> web.Response:
    store = request.app[SITE].store
    state = await health(store)
    apps = [each["app"] for each in await list_apps(store)]
    slow = state["lag_seconds"] > _SLOW_SECONDS
    return render(request, "health.html", state=state, apps=apps, slow=slow)
