"""What every handler needs to know about the dashboard that it is part of."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from urllib.parse import urlencode

from aiohttp import web

from hubbub_store import Store, view_of_app

# The one app that the present request's token is for, and the store as that token may see it.
_limit = ContextVar[tuple[str, Store] | None]("limit", default=None)


@dataclass(frozen=True)
class Site:
    """The settings of one dashboard, which handlers find at `request.app[SITE]`."""

    whole_store: Store  # with every app in it; to answer a reader, use `store`
    base_path: str  # empty, or like "/hubbub"
    collector_url: str | None
    clock: Callable[[], float]
    has_token: bool

    @property
    def store(self) -> Store:
        """The store, without the apps that the present request's token is not for."""
        return limit[1] if (limit := _limit.get()) else self.whole_store

    @property
    def only_app(self) -> str | None:
        """The app to which the present request's token is limited, if any."""
        return limit[0] if (limit := _limit.get()) else None

    @contextmanager
    def limited_to(self, app: str) -> Iterator[None]:
        """Hide all other apps from this task, and from those that it starts, during the block."""
        before = _limit.set((app, view_of_app(self.whole_store, app)))
        try:
            yield
        finally:
            _limit.reset(before)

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
