"""Which file holds what: state, values, and each open period's plan."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from hubbub._device import process
from hubbub._device.folder import DamagedError, OffError
from hubbub._device.side_files import SIDE_FILE
from hubbub._device.stored import (
    FORMAT,
    state_from_json,
    state_to_json,
    values_from_json,
    values_to_json,
)
from hubbub.core.fields import PlanError
from hubbub.core.plan import Plan
from hubbub.core.rule import events
from hubbub.core.rule.history import History
from hubbub.core.rule.state import State
from hubbub.core.rule.values import Values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hubbub._device.folder import Folder
    from hubbub.core.rule.followed import FollowedPeriod
    from hubbub.core.rule.state import OpenPeriod

_PLAN = "plan-"


def fresh_state(*, new: bool = False) -> State:
    """Return an empty state. With `new`, the device is known never to have sent an upload."""
    return State(History(new=new), last_key=random_number(), turn=random_number())


def random_number() -> int:
    """Return a uniform number below 2 ** 48, without the slow import of `secrets`."""
    return int.from_bytes(os.urandom(6), "big")


class Files:
    """Values have a file of their own, so that no fault in saving them can touch the state.

    `plan` is the one that the app runs with. Only the holder of the folder's lock may write.
    """

    def __init__(self, folder: Folder, plan: Plan) -> None:
        self.folder = folder
        self._own_plan = plan

    def state(self) -> State | None:
        """Read the state, or return None if there is none. Raises DamagedError if it is damaged."""
        stored = self._read("state")
        if stored and stored["format"] < FORMAT:
            from hubbub._device.older_formats import upgraded_state

            stored = upgraded_state(stored, self._plan_named, self._own_plan, random_number())
        return None if stored is None else state_from_json(stored, self._plan_named)

    def commit(self, state: State) -> None:
        """Save the state, after a copy of each lock that it names."""
        for plan in {period.plan for period in _with_plans(state)}:
            name = f"{_PLAN}{plan.checksum:08x}"
            if self._copy_of_lock(name) != bytes(plan):
                self.folder.write(name, bytes(plan), durable=True)
        self._write("state", state_to_json(state), durable=True)

    def values(self, state: State) -> Values:
        """Read the values. If they are damaged, it is as if nothing had been recorded."""
        try:
            stored = self._read("values")
        except (DamagedError, OffError):
            return Values()
        if stored and stored["format"] < FORMAT:
            from hubbub._device.older_formats import upgraded_values

            return upgraded_values(stored, state, self._own_plan)
        return values_from_json(stored) if stored else Values()

    def save(self, values: Values) -> None:
        """Save the values, without waiting for the disk: to lose them costs no privacy."""
        if values:
            self._write("values", values_to_json(values), durable=False)
        else:
            self.folder.remove("values")

    def latest_plan(self) -> Plan | None:
        """Return the plan of the period that opened last, if any is open."""
        with suppress(DamagedError, OffError):
            if (state := self.state()) and state.open:
                return state.open[-1].plan
        return None

    def tidy(self, state: State, values: Values) -> None:
        """Erase what is sealed or given up, also where a crash left it. `state` is committed."""
        values.keep_only(state.keys())
        try:
            self.save(values)
        except OSError:
            self.folder.remove("values")
        self.folder.remove("draft")
        needed = {f"{_PLAN}{period.plan.checksum:08x}" for period in _with_plans(state)}
        for name in self.folder.names(_PLAN):
            if name not in needed:
                self.folder.remove(name)

    def has_more_than_ledger(self) -> bool:
        """Return whether `erase` would find anything to erase."""
        with suppress(DamagedError):
            if (state := self.state()) and (_with_plans(state) or state.outbox.uploads):
                return True
        return bool(self.folder.names(("values", "draft", SIDE_FILE, _PLAN)))

    def erase(self, wait: float) -> None:
        """Erase everything but the ledger, waiting up to `wait` seconds for the lock."""
        if self.folder.names(("state", "values", "draft", SIDE_FILE, _PLAN)):
            self._erase_raw_values()  # before the lock too, which may be stuck
            with self.folder.locked(wait):
                self.erase_locked()

    def erase_locked(self) -> None:
        """Do what `erase` does, for a caller that holds the lock already."""
        self._erase_raw_values()
        self.tidy(fresh_state(), Values())
        with suppress(DamagedError):  # it is replaced when a period next opens
            if state := self.state():
                events.opt_out(state)
                self.commit(state)

    def _plan_named(self, name: str) -> Plan | None:
        """Return the plan that an open period began with, unless its copy is lost."""
        if name == f"{self._own_plan.checksum:08x}":
            return self._own_plan
        lock = self._copy_of_lock(_PLAN + name) or b""
        # Another version's plan may have types of metric that this run has yet to import.
        with suppress(PlanError), process.loading():
            return Plan(lock)
        return None

    def _copy_of_lock(self, name: str) -> bytes | None:
        with suppress(DamagedError):
            return self.folder.read(name)
        return None

    def _erase_raw_values(self) -> None:
        for name in self.folder.names(("values", SIDE_FILE)):
            self.folder.remove(name)

    def _read(self, name: str) -> dict[str, Any] | None:
        content = self.folder.read(name)
        if content is None:
            return None
        stored: dict[str, Any] = json.loads(content)
        if stored["format"] > FORMAT:
            raise OffError("the state folder was written by a newer Hubbub")
        return stored

    def _write(self, name: str, stored: dict[str, object], *, durable: bool) -> None:
        self.folder.write(name, json.dumps(stored, default=sorted).encode(), durable=durable)


def _with_plans(state: State) -> list[OpenPeriod | FollowedPeriod]:
    return [*state.open, *state.followed]
