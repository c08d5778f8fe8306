"""Processes that do the arithmetic, so that it uses every core and holds up no event loop."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache, partial
from typing import Callable, TypeVar

from hubbub import Plan

T = TypeVar("T")


class Workers:
    """`count` processes, started as they are needed: by default one a core. 0 means a thread."""

    def __init__(self, count: int | None = None) -> None:
        self.count = _cores() if count is None else count
        self._pool = self._new_pool()

    def _new_pool(self) -> Executor:
        if not self.count:
            return ThreadPoolExecutor(1)
        return ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _start)

    async def run(self, job: Callable[..., T], plan: Plan, *arguments: object) -> T:
        """Run `job(plan, *arguments)` as `call` does. A worker keeps the plans it parsed."""
        return await self.call(partial(_call, job, bytes(plan), *arguments))

    async def call(self, call: Callable[[], T]) -> T:
        """Run a function in a worker. It must have no side effects, because it is run again if its
        process dies.
        """
        loop, pool = asyncio.get_running_loop(), self._pool
        try:
            return await loop.run_in_executor(pool, call)
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = self._new_pool()
            return await loop.run_in_executor(self._pool, call)

    async def __aenter__(self) -> Workers:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self._pool.shutdown, cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


_plan_of = lru_cache(maxsize=16)(Plan)


def _call(job: Callable[..., T], lock: bytes, *arguments: object) -> T:
    return job(_plan_of(lock), *arguments)


def _start() -> None:
    """A worker yields to intake, leaves Ctrl-C to its parent, and dies with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
