"""What a device holds and has spent, as data and in words."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from hubbub._device.files import fresh_state
from hubbub.core.loss import USUAL_DELTA
from hubbub.core.rule.values import SETTINGS
from hubbub.core.terminal import printable

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hubbub._device.storage import StoredDevice
    from hubbub._device.worker import Worker
    from hubbub.core.plan import Plan
    from hubbub.core.rule.state import State

_MOMENT = "%Y-%m-%dT%H:%M:%SZ"


class Status(dict[str, Any]):
    """A dict that `json.dumps` accepts, whose keys are attributes too. `str` gives it in words."""

    consent: str
    should_ask: bool
    enabled: bool
    off_because: str | None
    recorded: dict[str, Any]
    carried: dict[str, Any]
    open_periods: list[dict[str, Any]]
    other_segments: dict[str, str | None]
    waiting: list[dict[str, Any]]
    periods_sealed: int
    epsilon_spent: float
    epsilon_this_year: float
    delta: float
    epsilon_at_delta: float
    ledger_damaged: bool
    state_dir: str | None
    last_error: str | None

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __str__(self) -> str:
        return "\n".join(map(printable, [self._headline(), *self._contents(), *self._account()]))

    def summary(self) -> str:
        """Return the same words without the values and the uploads."""
        return "\n".join(map(printable, [self._headline(), *self._account()]))

    def _headline(self) -> str:
        if self.enabled:
            return "Telemetry is on."
        return f"Telemetry is off: {self.off_because}".removesuffix(".") + "."

    def _contents(self) -> Iterator[str]:
        for period in self.open_periods:
            yield f"Recorded from {period['start']} to {period['end']}:"
            yield from (f"  {name}: {value!r}" for name, value in period["values"].items())
            yield "  These are randomized, then erased." if period["values"] else "  Nothing."
            yield from (f"  Sent as it is: {name} = {v}" for name, v in period["segments"].items())
        if self.carried:
            yield "Kept for a later upload:"
            yield from (f"  {name}: {value!r}" for name, value in self.carried.items())
        for upload in self.waiting:
            yield f"Randomized and waiting to be sent, from {upload['start']}:"
            yield f"  {upload['body']}"
        for name, given in self.other_segments.items():
            why = "none was given" if given is None else f"the plan does not list {given!r}"
            yield f"The segment {name} counts as other, since {why}."

    def _account(self) -> Iterator[str]:
        yield (
            f"Uploads made: {self.periods_sealed:,}. Epsilon spent: {self.epsilon_spent:g} "
            f"({self.epsilon_at_delta:.4g} at delta {self.delta:g})."
        )
        # An answer is charged when its period opens, so this can be more than was spent so far.
        yield (
            f"Epsilon of the last twelve calendar months: {self.epsilon_this_year:.4g}, "
            "including any answer that is still to be sent."
        )
        if self.ledger_damaged:
            yield "The ledger was damaged, so earlier uploads are not counted here."
        if self.state_dir:
            yield f"Kept in: {self.state_dir}"
        if self.last_error:
            yield f"Last error: {self.last_error}"


def status_of(worker: Worker | None, delta: float, mistake: str | None, **known: Any) -> Status:
    """Return a client's status. `known` has the fields that it can give without a worker."""
    status = Status(known, recorded={}, carried={}, open_periods=[], state_dir=None)
    state, error, now = fresh_state(), None, 0.0
    if worker:
        device = worker.device
        status["state_dir"] = device.files.folder.path or None
        worker.save()
        with worker.guard():
            state, now = device.files.state() or state, device.clock()
            status.update(_recorded(device, state))
        error = worker.guard.last_error or worker.save_error
    status.update(
        waiting=[
            {**_span(upload["start"], upload["end"]), "body": upload["body"]}
            for upload in state.outbox.uploads
        ],
        enabled=status.off_because is None,
        periods_sealed=state.ledger.periods(),
        epsilon_spent=state.ledger.epsilon(),
        epsilon_this_year=state.spending.epsilon_this_year(
            now, min(state.ledger.delta, USUAL_DELTA)
        ),
        delta=delta,
        epsilon_at_delta=state.ledger.epsilon_at(delta),
        ledger_damaged=state.ledger.damaged,
        last_error=mistake or error or state.outbox.error,
    )
    return status


def _recorded(device: StoredDevice, state: State) -> dict[str, Any]:
    values, current = device.saved_values(state), state.period_at(device.clock())
    recorded, periods = {}, []
    for period in state.open:
        plan = period.plan
        held = values.covered_by(period)
        for followed in (each for each in state.followed if each.opened_by == period.key):
            held.update(values.newly_used(followed))
        shown = _shown(plan, {k: v for k, v in held.items() if not plan.metrics[k].parts})
        segments = {
            name: listed[index]
            for (name, listed), index in zip(plan.segments.items(), period.segments)
        }
        periods.append({**_span(period.start, period.end), "segments": segments, "values": shown})
        if period is current:
            recorded = shown
    held = values.waiting([each.key for each in state.backlogs.values()], device.plan)
    if device.plan.send == "early":
        settings = values.waiting([SETTINGS], device.plan)
        held.update({name: each for name, each in settings.items() if name not in recorded})
    carried = _shown(device.plan, held)
    for followed in (each for each in state.followed if each.made):
        carried.update(_shown(followed.plan, values.newly_used(followed)))
    return {"recorded": {**carried, **recorded}, "carried": carried, "open_periods": periods}


def _shown(plan: Plan, held: dict[str, Any]) -> dict[str, object]:
    """Return the held values as a person would say them, in the order of the plan's metrics."""
    return {name: metric.shown(held[name]) for name, metric in plan.metrics.items() if name in held}


def _span(start: int, end: int) -> dict[str, str]:
    return {
        "start": time.strftime(_MOMENT, time.gmtime(start)),
        "end": time.strftime(_MOMENT, time.gmtime(end)),
    }
