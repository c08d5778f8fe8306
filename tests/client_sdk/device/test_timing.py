"""What `timed` records where code overlaps, pauses or is not a plain function."""

import asyncio
import contextlib
import functools
import gc
import inspect
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from hubbub._device.timing import Timed


class Bench:
    """A timer, what it has recorded, and a clock that only `spend` moves."""

    def __init__(self):
        self.now, self.recorded = 0, []
        self.timer = Timed(lambda milliseconds: self.recorded.append(round(milliseconds)))

    def spend(self, milliseconds):
        self.now += milliseconds / 1000


@pytest.fixture
def bench(monkeypatch):
    bench = Bench()
    monkeypatch.setattr("hubbub._device.timing.perf_counter", lambda: bench.now)
    return bench


def through_a_stack(timer):
    stack = contextlib.ExitStack()
    stack.enter_context(timer)
    return stack


@pytest.fixture(params=[lambda timer: timer, through_a_stack], ids=["with", "ExitStack"])
def enter(request):
    return request.param


async def test_overlapping_tasks_each_get_their_own_time(bench, enter):
    async def work(end):
        with enter(bench.timer):
            await end.wait()

    running = []
    for end in (asyncio.Event(), asyncio.Event()):
        running.append((asyncio.create_task(work(end)), end))
        await asyncio.sleep(0)
        bench.spend(150)
    for task, end in running:
        end.set()
        await task
        bench.spend(160)
    assert bench.recorded == [300, 310]


def test_overlapping_threads_each_get_their_own_time(bench, enter):
    def work(began, end):
        with enter(bench.timer):
            began.set()
            end.wait(60)

    running = []
    for _ in range(2):
        began, end = threading.Event(), threading.Event()
        running.append((threading.Thread(target=work, args=(began, end)), end))
        running[-1][0].start()
        began.wait(60)
        bench.spend(150)
    for thread, end in running:
        end.set()
        thread.join()
        bench.spend(160)
    assert bench.recorded == [300, 310]


def test_blocks_in_generators_that_take_turns_and_change_threads(bench):
    def work():
        with bench.timer:
            yield

    first, second = work(), work()
    next(first), bench.spend(150), next(second), bench.spend(150)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(list, first).result()
    bench.spend(160), list(second)
    assert bench.recorded == [300, 310]


def test_nested_blocks(bench, enter):
    with enter(bench.timer):
        bench.spend(1)
        with enter(bench.timer):
            bench.spend(20)
    assert bench.recorded == [20, 21]


def test_a_stack_closed_in_another_thread_is_recorded_only_if_its_start_is_certain(bench):
    older = through_a_stack(bench.timer)
    bench.spend(100)
    newer = through_a_stack(bench.timer)
    bench.spend(5)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(newer.close).result()
        pool.submit(older.close).result()
        alone = through_a_stack(bench.timer)
        bench.spend(7)
        pool.submit(alone.close).result()
    assert bench.recorded == [7]


def test_a_block_that_has_ended_keeps_none_of_the_apps_objects(bench):
    def work():
        big = Bench()
        with bench.timer:
            return weakref.ref(big)

    kept = work()
    gc.collect()
    assert kept() is None


def as_object(function):
    return type("Job", (), {"__call__": function})()


def behind_a_plain_wrapper(function):
    return functools.wraps(function)(lambda: function(None))


SHAPES = {
    "partial": lambda function: functools.partial(function, None),
    "method": lambda function: types.MethodType(function, object()),
    "object": as_object,
    "partial of an object": lambda function: functools.partial(as_object(function)),
    "plain wrapper": behind_a_plain_wrapper,
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_every_kind_of_callable_is_timed_to_its_end(bench, shape):
    def plain(self):
        bench.spend(1)
        return "done"

    async def coroutine(self):
        await asyncio.sleep(0)
        bench.spend(20)
        return "done"

    def generator(self):
        yield "done"
        bench.spend(300)

    async def stream(self):
        yield "done"
        await asyncio.sleep(0)
        bench.spend(4000)

    timed = [bench.timer(SHAPES[shape](each)) for each in (plain, coroutine, generator, stream)]
    results = [timed[0](), await timed[1](), *timed[2](), *[item async for item in timed[3]()]]
    assert (results, bench.recorded) == (["done"] * 4, [1, 20, 300, 4000])
    if shape != "plain wrapper":
        assert inspect.iscoroutinefunction(timed[1]) and inspect.isgeneratorfunction(timed[2])
        assert inspect.isasyncgenfunction(timed[3])


def test_a_generator_works_as_before_and_its_readers_time_is_left_out(bench):
    @bench.timer
    def echo():
        bench.spend(100)
        try:
            yield (yield "ready")
        except KeyError:
            yield "caught"
        finally:
            bench.spend(20)
        return "result"

    talk = echo()
    assert (next(talk), talk.send("hi"), talk.throw(KeyError())) == ("ready", "hi", "caught")
    bench.spend(5000)
    with pytest.raises(StopIteration, match="result"):
        next(talk)
    closed, failing = echo(), echo()
    next(closed), closed.close(), next(failing)
    with pytest.raises(OSError):
        failing.throw(OSError())
    assert bench.recorded == [120] * 3


def test_an_async_generator_works_as_before_also_if_the_loop_has_to_close_it(bench, caplog):
    @bench.timer
    async def echo():
        bench.spend(100)
        try:
            yield (yield "ready")
        except KeyError:
            yield "caught"
        finally:
            await asyncio.sleep(0)
            bench.spend(20)

    async def main():
        said = [await anext(talk), await talk.asend("hi"), await talk.athrow(KeyError())]
        bench.spend(5000)
        return said

    talk = echo()
    assert asyncio.run(main()) == ["ready", "hi", "caught"]
    assert (bench.recorded, caplog.records) == ([120], [])


def test_a_generator_that_was_started_is_handed_back_as_it_is(bench):
    started = (letter for letter in "ab")
    next(started)
    assert bench.timer(lambda: started)() is started


def test_static_and_class_methods_stay_what_they_are(bench):
    class Job:
        alone = bench.timer(staticmethod(lambda: bench.spend(1)))
        kind = bench.timer(classmethod(lambda cls: cls))

    assert (Job().alone(), Job().kind(), bench.recorded) == (None, Job, [1, 0])
