"""What a device holds and has spent, as data and in words."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from hubbub._device.state import State
from hubbub.core.composition import optimal_epsilon
from hubbub.core.terminal import printable

if TYPE_CHECKING:
    from hubbub._device.device import Device
    from hubbub._device.worker import Worker

_MOMENT = "%Y-%m-%dT%H:%M:%SZ"


class Status(dict[str, Any]):
    """A dict that `json.dumps` accepts, whose keys are attributes too. `str` gives it in words."""

    consent: str
    should_ask: bool
    enabled: bool
    off_because: str | None
    recorded: dict[str, Any]
    open_periods: list[dict[str, Any]]
    waiting: list[dict[str, Any]]
    periods_sealed: int
    epsilon_spent: float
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
        lines = ["Telemetry is on." if self.enabled else f"Telemetry is off: {self.off_because}."]
        for period in self.open_periods:
            lines.append(f"Recorded from {period['start']} to {period['end']}:")
            lines += [f"  {name}: {value!r}" for name, value in period["values"].items()]
            lines.append(
                "  These are randomized, then erased." if period["values"] else "  Nothing."
            )
            lines += [f"  Sent as it is: {name} = {v}" for name, v in period["segments"].items()]
        for upload in self.waiting:
            lines.append(f"Randomized and waiting to be sent, from {upload['start']}:")
            lines.append(f"  {upload['body']}")
        lines.append(
            f"Uploads made: {self.periods_sealed:,}. Epsilon spent: {self.epsilon_spent:g} "
            f"({self.epsilon_at_delta:.4g} at delta {self.delta:g})."
        )
        if self.ledger_damaged:
            lines.append("The ledger was damaged, so earlier uploads are not counted here.")
        if self.state_dir:
            lines.append(f"Kept in: {self.state_dir}")
        if self.last_error:
            lines.append(f"Last error: {self.last_error}")
        return "\n".join(map(printable, lines))


def status_of(worker: Worker | None, veto: str | None, mistake: str | None, delta: float) -> Status:
    status = Status(
        consent="unasked", off_because=veto, recorded={}, open_periods=[], state_dir=None
    )
    state, error = State(), None
    if worker:
        device = worker.device
        status.update(consent=device.consent.answer(), state_dir=device.files.folder.path or None)
        # Another process may have opted out, which this one's timer has yet to notice.
        status["off_because"] = veto or worker.off_because or device.consent.refusal()
        worker.catch_up()
        with worker.guard():
            state = device.files.state() or state
            status.update(_recorded(device, state))
        error = worker.last_error
    status.update(
        waiting=[
            {**_span(upload["start"], upload["end"]), "body": upload["body"]}
            for upload in state.outbox.uploads
        ],
        should_ask=status.consent == "unasked" and veto is None,
        enabled=status.off_because is None,
        periods_sealed=state.ledger.periods(),
        epsilon_spent=state.ledger.epsilon(),
        delta=delta,
        epsilon_at_delta=optimal_epsilon(state.ledger.spent, delta),
        ledger_damaged=state.ledger.damaged,
        last_error=mistake or error or state.outbox.error,
    )
    return status


def _recorded(device: Device, state: State) -> dict[str, Any]:
    values, current = device.files.values(), state.period_at(device.clock())
    recorded, periods = {}, []
    for period in state.open:
        if plan := device.files.plan_of(period):
            held = values.held(period.key, plan)
            shown = {name: plan.metrics[name].shown(value) for name, value in held.items()}
            segments = {
                name: listed[index]
                for (name, listed), index in zip(
                    plan.segments.items(), period.segments, strict=True
                )
            }
            periods.append(
                {**_span(period.start, period.end), "segments": segments, "values": shown}
            )
            if period is current:
                recorded = shown
    return {"recorded": recorded, "open_periods": periods}


def _span(start: int, end: int) -> dict[str, str]:
    return {
        "start": time.strftime(_MOMENT, time.gmtime(start)),
        "end": time.strftime(_MOMENT, time.gmtime(end)),
    }
