"""The route behind `hubbub publish --url`. `_access` lets only a token for publishing reach it."""

import asyncio
from typing import Annotated

import msgspec
from aiohttp import web

from hubbub import Plan, PlanError
from hubbub_aggregator import publish_all
from hubbub_analysis.figures import note
from hubbub_dashboards._site import SITE

routes = web.RouteTableDef()
PUBLISH_ROUTE = "/v1/plans"
_LARGEST_BODY = 16 << 20


class LocksToPublish(msgspec.Struct, forbid_unknown_fields=True):
    locks: Annotated[list[str], msgspec.Meta(min_length=1, max_length=1000), note("Their text.")]


class PublishedPlan(msgspec.Struct):
    app: str
    release: str
    digest: str
    new: Annotated[bool, note("False if it was published already.")]


class Published(msgspec.Struct):
    plans: Annotated[list[PublishedPlan], note("In the order of the locks.")]


@routes.post(PUBLISH_ROUTE)
async def publish(request: web.Request) -> web.Response:
    site = request.app[SITE]
    try:
        body = await request.clone(client_max_size=_LARGEST_BODY).read()
        plans = await asyncio.to_thread(_read_plans, body)
    except web.HTTPRequestEntityTooLarge:
        return _refusal(413, f"The locks are over {_LARGEST_BODY >> 20} MiB. Send fewer at once.")
    except PlanError as error:
        return _refusal(400, str(error))
    except (msgspec.DecodeError, UnicodeError) as error:
        return _refusal(400, f'Send JSON like {{"locks": ["TEXT OF A LOCK"]}}. {error!s:.200}')
    # This comes first, since a conflict would tell of another app's plans.
    if site.only_app and any(plan.app != site.only_app for plan in plans):
        return _refusal(403, f"This token may publish only the locks of {site.only_app}.")
    try:
        new = await publish_all(site.whole_store, plans)
    except PlanError as error:
        return _refusal(409, str(error))
    reply = Published(
        [
            PublishedPlan(plan.app, plan.release, plan.digest.hex(), is_new)
            for plan, is_new in zip(plans, new, strict=True)
        ]
    )
    return web.json_response(msgspec.to_builtins(reply))


def _read_plans(body: bytes) -> list[Plan]:
    locks = msgspec.json.decode(body, type=LocksToPublish).locks
    return [Plan(lock, f"lock {number}") for number, lock in enumerate(locks, 1)]


def _refusal(status: int, error: str) -> web.Response:
    return web.json_response({"error": error}, status=status)
