"""Sharing reads of the store among the many queries behind one page of the dashboard."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from hubbub import Plan
from hubbub_analysis.query import plans_of
from hubbub_store import Store

T = TypeVar("T")

_reads = ContextVar[dict[object, asyncio.Task[Any]]]("shared reads")


@contextmanager
def sharing_reads() -> Iterator[None]:
    """Within this context, read the plans only once, and each selection of a census only once."""
    token = _reads.set({})
    try:
        yield
    finally:
        _reads.reset(token)


async def shared(key: object, read: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Return the result of `read`. Within `sharing_reads`, only the first read with a key runs."""
    if (reads := _reads.get(None)) is None:
        return await read()
    task: asyncio.Task[T] | None = reads.get(key)
    if task is None:
        task = reads[key] = asyncio.create_task(read())
    return await task


async def app_plans(store: Store, app: str) -> tuple[Plan, ...]:
    """Return an app's published plans, in the order of their versions. Raises `NotFound`."""

    async def of_every_app() -> dict[str, list[Plan]]:
        by_app = defaultdict(list)
        for plan in await store.plans():
            by_app[plan.app].append(plan)
        return by_app

    async def of_this_app() -> tuple[Plan, ...]:
        by_app = await shared((store, "plans"), of_every_app)
        # For an unknown app, `plans_of` needs all the plans to name the apps that do exist.
        return plans_of(by_app.get(app) or await store.plans(), app)

    return await shared((store, "plans", app), of_this_app)
