"""Timing a block or a function."""

from __future__ import annotations

from functools import wraps
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])

_COROUTINE = 0x80  # inspect.CO_COROUTINE; that module is slow to import


class Timed:
    """Gives `record` the milliseconds of each block or call, also of one that raises."""

    def __init__(self, record: Callable[[float], None]) -> None:
        self._record = record
        self._starts: list[float] = []

    def __enter__(self) -> None:
        self._starts.append(perf_counter())

    def __exit__(self, *error: object) -> None:
        self._record(1000 * (perf_counter() - self._starts.pop()))

    def __call__(self, function: Function) -> Function:
        def timed(*arguments: Any, **options: Any) -> Any:
            with Timed(self._record):  # its own, since calls may overlap
                return function(*arguments, **options)

        async def awaited(*arguments: Any, **options: Any) -> Any:
            with Timed(self._record):
                return await function(*arguments, **options)

        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
        return wraps(function)(awaited if flags & _COROUTINE else timed)  # type: ignore[return-value]
