"""What every handler needs to know about the dashboard that it is part of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import urlencode

from aiohttp import web

from hubbub_store import Store


@dataclass(frozen=True)
class Site:
    """The settings of one dashboard, which handlers find at `request.app[SITE]`."""

    store: Store
    base_path: str  # empty, or like "/hubbub"
    collector_url: str | None
    clock: Callable[[], float]
    has_token: bool

    def url(self, path: str, parameters: Iterable[tuple[str, str]] = ()) -> str:
        """Build a link within the dashboard. `path` is not quoted, as names in it never need it."""
        query = urlencode(list(parameters))
        return f"{self.base_path}{path}{'?' if query else ''}{query}"


UNDER_BASE = "under-base"
SITE = web.AppKey("site", Site)


def route_of(request: web.Request) -> str:
    """Return the route pattern that the request matched, without the base path, or ""."""
    resource, base_path = request.match_info.route.resource, request.app[SITE].base_path
    if resource is None:
        return ""
    # Routes under the base path have names, since it may itself look like a route.
    named = (resource.name or "").startswith(UNDER_BASE)
    return (resource.canonical.removeprefix(base_path) or "/") if named else resource.canonical


def is_for_scripts(request: web.Request) -> bool:
    """Return whether the request is for the API, whose failures are JSON and not pages."""
    paths = (request.path, request.path.removeprefix(request.app[SITE].base_path))
    return any(path.startswith("/v1/") or path in ("/metrics", "/healthz") for path in paths)
