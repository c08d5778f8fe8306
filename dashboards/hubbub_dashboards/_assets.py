"""Styles and scripts, ours and plotly's, read once from the installed packages."""

import asyncio
import gzip
import hashlib
import re
from functools import cache, cached_property
from importlib.resources import files

from aiohttp import web

routes = web.RouteTableDef()
PLOTLY = "plotly.min.js"
_OURS = files("hubbub_dashboards") / "static"
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_SOURCES = {
    PLOTLY: files("plotly") / "package_data" / PLOTLY,
    **{source.name: source for source in _OURS.iterdir()},
}


class Asset:
    """A static file. `version` goes in its URL, so that browsers can cache it for good."""

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.version = hashlib.sha256(body).hexdigest()[:12]

    @cached_property
    def compressed(self) -> bytes:
        return gzip.compress(self.body, compresslevel=6)


@cache
def asset(name: str) -> Asset:
    """Return the static file with this name, reading it on first use."""
    return Asset(_SOURCES[name].read_bytes())


@cache
def plotly_style_ids() -> list[str]:
    """Return the ids of the inline styles that Plotly would add for maps.

    The content security policy forbids inline styles. Plotly skips a style whose id is already in
    the page, so the pages include an empty element with each id.
    """
    found = re.findall(rb'getElementById\("([0-9a-f]{64})"\)', asset(PLOTLY).body)
    return sorted({each.decode() for each in found})


@routes.get("/static/{name}")
async def static(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    if name not in _SOURCES:
        raise web.HTTPNotFound
    found = await asyncio.to_thread(asset, name)
    body, headers = found.body, {"Vary": "Accept-Encoding"}
    if request.query.get("v") == found.version:
        headers["Cache-Control"] = "public, max-age=31536000, immutable"
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        body = await asyncio.to_thread(lambda: found.compressed)
        headers["Content-Encoding"] = "gzip"
    kind = _TYPES[name.rpartition(".")[2]]
    return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)
