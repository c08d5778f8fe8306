"""Which file holds what: state, values, and each open period's plan."""

from __future__ import annotations

import json

from hubbub._device.consent import OffError
from hubbub._device.folder import DamagedError
from hubbub._device.state import State
from hubbub._device.values import Values
from hubbub.core.fields import PlanError
from hubbub.core.plan import Plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hubbub._device.folder import Folder
    from hubbub._device.state import Period

STATE_FORMAT = 1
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

    def has_raw_data(self) -> bool:
        return any(name in ("values", "draft") for name in self.folder.names())

    def save(self, values: Values) -> None:
        if values.periods or values.sticky:
            self._write("values", values.stored(), durable=False)
        else:
            self.folder.remove("values")

    def keep_plan(self, period: Period) -> None:
        self.folder.write(_PLAN + period.key, bytes(self._own_plan), durable=True)

    def plan_of(self, period: Period) -> Plan | None:
        """The plan that a period opened with; None if it is lost."""
        if period.key not in self._plans:
            try:
                lock = self.folder.read(_PLAN + period.key) or b""
                same = lock == bytes(self._own_plan)
                self._plans[period.key] = self._own_plan if same else Plan(lock)
            except (DamagedError, PlanError):
                return None
        return self._plans[period.key]

    def forget_plans(self) -> None:
        self._plans = {}

    def tidy(self, state: State, values: Values) -> None:
        """Erase what belongs to no open period, also where a crash left it."""
        keys = [period.key for period in state.open]
        values.keep_only(keys, self._own_plan)
        try:
            self.save(values)
        except OSError:
            self.folder.remove("values")
        for name in self.folder.names():
            if name == "draft" or (name.startswith(_PLAN) and name[len(_PLAN) :] not in keys):
                self.folder.remove(name)

    def _read(self, name: str) -> dict[str, Any] | None:
        content = self.folder.read(name)
        if content is None:
            return None
        stored: dict[str, Any] = json.loads(content)
        if stored["format"] != STATE_FORMAT:
            raise OffError("the state folder was written by a newer Hubbub")
        return stored

    def _write(self, name: str, stored: dict[str, object], *, durable: bool) -> None:
        content = json.dumps({"format": STATE_FORMAT, **stored}, default=sorted)
        self.folder.write(name, content.encode(), durable=durable)
