"""Bounding the queries that run and wait, so that readers can't take all memory and time."""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from hubbub_aggregator import sharing_reads
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._site import is_for_scripts, route_of

RUNNING_QUERIES = 4
WAITING_QUERIES = 32
LONGEST_WAIT = 30.0
# These do little, and must work while the dashboard is overloaded.
_UNBOUNDED = ("/healthz", "/static/{name}", "/sign-in", "/sign-out", "/health", "/v1/health")


def taking_turns() -> Middleware:
    """Make a middleware that runs `RUNNING_QUERIES` requests at once and queues the others.

    A request gets a 503 if the queue is full, or if it waits for `LONGEST_WAIT` seconds. A reader
    who hangs up leaves the queue, because that cancels the request's handler.
    """
    turns = asyncio.Semaphore(RUNNING_QUERIES)
    waiting = 0

    @web.middleware
    async def take_turn(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal waiting
        if route_of(request) in _UNBOUNDED:
            return await handler(request)
        if waiting >= WAITING_QUERIES:
            return _refusal(request)
        waiting += 1
        try:
            async with asyncio.timeout(LONGEST_WAIT):
                await turns.acquire()
        except TimeoutError:
            return _refusal(request)
        finally:
            waiting -= 1
        try:
            with sharing_reads():
                return await handler(request)
        finally:
            turns.release()

    return take_turn


def _refusal(request: web.Request) -> web.Response:
    if is_for_scripts(request):
        error = f"The dashboard is busy. It runs {RUNNING_QUERIES} queries at once; try again soon."
        response = web.json_response({"error": error}, status=503)
    else:
        response = render(request, "busy.html", 503)
    response.headers["Retry-After"] = "5"
    return response
