"""Timing a block or a function."""

from __future__ import annotations

import sys
from contextvars import ContextVar
from functools import partial, wraps
from time import perf_counter
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, MethodType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Callable, Generator
    from types import FrameType
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])
    Record = Callable[[float], None]

# The flags of a code object. `inspect` names them too, but is slow to import.
_GENERATOR = 0x20
_COROUTINE = 0x80 | 0x100  # `async def`, or a generator marked with `types.coroutine`
_ASYNC_GENERATOR = 0x200


class _Block:
    """One entry into a `Timed`. `frame` is the code that entered, or None once it has left."""

    def __init__(self, timer: Timed, frame: FrameType) -> None:
        self.timer = timer
        self.frame: FrameType | None = frame
        self.start = perf_counter()


_entered_here: ContextVar[tuple[_Block, ...]] = ContextVar("hubbub_timed", default=())


class Timed:
    """Gives `record` the milliseconds of each block or call, also of one that raises.

    Threads, tasks and generators may share one object, so blocks can end in any order.
    """

    def __init__(self, record: Record) -> None:
        self._record = record
        self._open: dict[FrameType | None, list[_Block]] = {}

    def __enter__(self) -> None:
        block = _Block(self, sys._getframe(1))
        self._open.setdefault(block.frame, []).append(block)
        _entered_here.set((*(each for each in _entered_here.get() if each.frame), block))

    def __exit__(self, *error: object) -> None:
        end = perf_counter()
        if block := self._block_ended_by(sys._getframe(1)):
            self._close(block)
            self._record(1000 * (end - block.start))
        else:
            # Any of the open blocks may be the one that ended, so none has a certain start.
            for block in self._all_open():
                self._close(block)

    def __call__(self, function: Function) -> Function:
        timed: Any
        if isinstance(function, (staticmethod, classmethod)):
            timed = type(function)(self(function.__func__))
        else:
            timed = wraps(function)(_timed(function, _code_flags(function), self._record))
        return timed  # type: ignore[no-any-return]

    def _block_ended_by(self, frame: FrameType) -> _Block | None:
        # A `with` statement enters and leaves from one frame, whichever thread resumes it.
        if blocks := self._open.get(frame):
            return blocks[-1]
        # A helper such as ExitStack uses two frames, but stays in one thread or task.
        for block in reversed(_entered_here.get()):
            if block.timer is self and block.frame:
                return block
        blocks = self._all_open()
        return blocks[0] if len(blocks) == 1 else None

    def _all_open(self) -> list[_Block]:
        return [block for blocks in list(self._open.values()) for block in blocks]

    def _close(self, block: _Block) -> None:
        frame, block.frame = block.frame, None
        if rest := [each for each in self._open.pop(frame, ()) if each is not block]:
            self._open[frame] = rest


class _Stopwatch:
    """Adds up the time inside its `with` blocks."""

    def __init__(self) -> None:
        self.milliseconds = 0.0

    def __enter__(self) -> None:
        self._start = perf_counter()

    def __exit__(self, *error: object) -> None:
        self.milliseconds += 1000 * (perf_counter() - self._start)


def _code_flags(function: Any) -> int:
    """Return the flags of the code that calling `function` runs, or 0 if that is not Python."""
    if isinstance(function, partial):
        return _code_flags(function.func)
    if isinstance(function, MethodType):
        return _code_flags(function.__func__)
    if not isinstance(function, FunctionType):
        function = type(function).__call__
    return function.__code__.co_flags if isinstance(function, FunctionType) else 0


def _timed(function: Callable[..., Any], flags: int, record: Record) -> Callable[..., Any]:
    """Wrap `function` in one of the same kind, since frameworks look at that to call it."""
    if flags & _COROUTINE:
        return _timed_coroutine(function, record)
    if flags & _GENERATOR:
        return _timed_generator(function, record)
    if flags & _ASYNC_GENERATOR:
        return _timed_async_generator(function, record)
    return _timed_call(function, record)


def _timed_call(function: Callable[..., Any], record: Record) -> Callable[..., Any]:
    def timed(*arguments: Any, **options: Any) -> Any:
        watch, flags = _Stopwatch(), 0
        try:
            with watch:
                result = function(*arguments, **options)
            flags = _flags_of_work_to_come(result)
        finally:
            if not flags:
                record(watch.milliseconds)
        if not flags:
            return result
        return _timed(lambda: result, flags, lambda rest: record(watch.milliseconds + rest))()

    return timed


def _flags_of_work_to_come(result: Any) -> int:
    """Return the kind of a result that has yet to run, or 0 for any other result.

    A plain function may hand back a coroutine or a generator, as another decorator's wrapper does.
    """
    if type(result) is GeneratorType:
        from inspect import GEN_CREATED, getgeneratorstate

        # One that has been started may expect `send`, which a new wrapper could not take.
        return result.gi_code.co_flags if getgeneratorstate(result) == GEN_CREATED else 0
    if type(result) is CoroutineType:
        return _COROUTINE
    return _ASYNC_GENERATOR if type(result) is AsyncGeneratorType else 0


def _timed_coroutine(function: Callable[..., Any], record: Record) -> Callable[..., Any]:
    async def timed(*arguments: Any, **options: Any) -> Any:
        watch = _Stopwatch()
        try:
            with watch:
                return await function(*arguments, **options)
        finally:
            record(watch.milliseconds)

    return timed


def _timed_generator(function: Callable[..., Any], record: Record) -> Callable[..., Any]:
    """Time only the generator's own steps: it may lie unfinished for hours before it is closed."""

    def timed(*arguments: Any, **options: Any) -> Generator[Any, Any, Any]:
        generator, watch = function(*arguments, **options), _Stopwatch()
        resume, given = generator.send, None
        try:
            while True:
                try:
                    with watch:
                        item = resume(given)
                except StopIteration as end:
                    return end.value
                try:
                    resume, given = generator.send, (yield item)
                except BaseException as error:  # GeneratorExit too, which closes the generator
                    resume, given = generator.throw, error
        finally:
            record(watch.milliseconds)

    return timed


def _timed_async_generator(function: Callable[..., Any], record: Record) -> Callable[..., Any]:
    async def timed(*arguments: Any, **options: Any) -> AsyncGenerator[Any, Any]:
        generator, watch = function(*arguments, **options), _Stopwatch()
        step = _first_step(generator)
        try:
            while True:
                try:
                    with watch:
                        item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = generator.asend((yield item))
                except BaseException as error:
                    step = generator.athrow(error)
        finally:
            record(watch.milliseconds)

    return timed


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Begin `generator` unseen by the event loop, so that only its wrapper ever closes it.

    A loop that ends closes all the generators it knows at once, and the second close would fail.
    """
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda generator: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
