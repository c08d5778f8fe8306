"""Which file holds what: state, values, and each open period's plan."""

from __future__ import annotations

import json
from contextlib import suppress

from hubbub._device.consent import OffError
from hubbub._device.folder import DamagedError
from hubbub._device.spills import SPILL
from hubbub._device.state import State
from hubbub._device.values import Values
from hubbub.core.fields import PlanError
from hubbub.core.plan import Plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hubbub._device.folder import Folder
    from hubbub._device.state import Period

_FORMATS = (1, 2)
_PLAN = "plan-"


class Files:
    """Values have a file of their own, so that no fault in saving them can touch the state."""

    def __init__(self, folder: Folder, plan: Plan) -> None:
        self.folder = folder
        self._own_plan = plan
        self._plans: dict[str, Plan] = {}

    def state(self) -> State | None:
        stored = self._read("state")
        return None if stored is None else State(stored)

    def commit(self, state: State) -> None:
        self._write("state", state.stored(), durable=True)

    def values(self) -> Values:
        try:
            return Values(self._read("values"))
        except (DamagedError, OffError):
            return Values()

    def save(self, values: Values) -> None:
        if values:
            self._write("values", values.stored(), durable=False)
        else:
            self.folder.remove("values")

    def keep_plan(self, period: Period) -> None:
        self.folder.write(_PLAN + period.key, bytes(self._own_plan), durable=True)

    def plans(self, state: State) -> dict[Period, Plan]:
        """The plan that each open period began with, unless it is lost."""
        for period in state.open:
            if period.key not in self._plans:
                with suppress(DamagedError, PlanError):
                    lock = self.folder.read(_PLAN + period.key) or b""
                    same = lock == bytes(self._own_plan)
                    self._plans[period.key] = self._own_plan if same else Plan(lock)
        return {each: self._plans[each.key] for each in state.open if each.key in self._plans}

    def latest_plan(self) -> Plan | None:
        with suppress(DamagedError, OffError):
            return next(reversed(self.plans(self.state() or State()).values()), None)
        return None

    def forget_plans(self) -> None:
        self._plans = {}

    def tidy(self, state: State, values: Values) -> None:
        """Erase what is sealed or given up, also where a crash left it."""
        keys = state.keys()
        values.keep_only(keys, self._own_plan)
        try:
            self.save(values)
        except OSError:
            self.folder.remove("values")
        self.folder.remove("draft")
        for name in self.folder.names(_PLAN):
            if name.removeprefix(_PLAN) not in keys:
                self.folder.remove(name)

    def has_more_than_ledger(self) -> bool:
        with suppress(DamagedError):
            if (state := self.state()) and (state.open or state.outbox.uploads):
                return True
        return bool(self.folder.names(("values", "draft", SPILL, _PLAN)))

    def erase(self, wait: float) -> None:
        """Everything but the ledger."""
        if self.folder.names(("state", "values", "draft", SPILL, _PLAN)):
            self._erase_raw_values()  # before the lock too, which may be stuck
            with self.folder.locked(wait):
                self.erase_locked()

    def erase_locked(self) -> None:
        self._erase_raw_values()
        self.tidy(State(), Values())
        with suppress(DamagedError):  # it is replaced when a period next opens
            if state := self.state():
                state.erase()
                self.commit(state)

    def _erase_raw_values(self) -> None:
        for name in self.folder.names(("values", SPILL)):
            self.folder.remove(name)

    def _read(self, name: str) -> dict[str, Any] | None:
        content = self.folder.read(name)
        if content is None:
            return None
        stored: dict[str, Any] = json.loads(content)
        if stored["format"] not in _FORMATS:
            raise OffError("the state folder was written by a newer Hubbub")
        return stored

    def _write(self, name: str, stored: dict[str, object], *, durable: bool) -> None:
        self.folder.write(name, json.dumps(stored, default=sorted).encode(), durable=durable)
