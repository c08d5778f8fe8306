"""The state and the values as JSON, in the format that this release writes."""

from __future__ import annotations

from hubbub.core.marks import Marks
from hubbub.core.protection import Protection
from hubbub.core.rule.followed import FollowedPeriod
from hubbub.core.rule.history import History
from hubbub.core.rule.ledger import Ledger
from hubbub.core.rule.outbox import Outbox
from hubbub.core.rule.spending import Spending
from hubbub.core.rule.state import Backlog, OpenPeriod, State
from hubbub.core.rule.values import HeldValue, Values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hubbub.core.plan import Plan

    Json = dict[str, Any]

FORMAT = 3


def state_to_json(state: State) -> Json:
    """Return the state as JSON. An open period names its plan by the lock's checksum."""
    return {
        "format": FORMAT,
        "ledger": state.ledger.stored(),
        "open": [
            {
                "key": period.key,
                "lock": f"{period.plan.checksum:08x}",
                "start": period.start,
                "segments": period.segments,
                "marks": period.marks.code,
                "takes": period.takes,
            }
            for period in state.open
        ],
        "followed": [_followed_to_json(each) for each in state.followed],
        "spending": vars(state.spending),
        "is_kept": state.is_kept,
        "outbox": vars(state.outbox),
        "history": state.history.stored(),
        "ran": state.ran,
        "recipient": state.recipient,
        "inherited": state.inherited,
        "last_key": state.last_key,
        "backlogs": {
            kind: {**vars(backlog), "protections": [each.stored() for each in backlog.protections]}
            for kind, backlog in state.backlogs.items()
        },
    }


def state_from_json(stored: Json, plan_named: Callable[[str], Plan | None]) -> State:
    """Read a state. An open period is given up if `plan_named` can't find its plan."""
    state = State(History(**stored["history"]))
    state.ledger = Ledger(**stored["ledger"])
    state.open = [
        OpenPeriod(each["key"], plan, each["start"], each["segments"], marks, each["takes"])
        for each in stored["open"]
        if (plan := plan_named(each["lock"])) and (marks := Marks.of(each["marks"]))
    ]
    state.followed = [
        FollowedPeriod(**{**each, "plan": plan, "marks": Marks.of(each["marks"])})
        for each in stored["followed"]
        if (plan := plan_named(each["plan"]))
    ]
    state.spending, state.is_kept = Spending(**stored["spending"]), stored["is_kept"]
    state.outbox = Outbox(**stored["outbox"])
    state.ran, state.recipient = stored["ran"], stored["recipient"]
    state.inherited, state.last_key = stored["inherited"], stored["last_key"]
    state.backlogs = {
        kind: Backlog(each["key"], each["since"], [Protection(**p) for p in each["protections"]])
        for kind, each in stored["backlogs"].items()
    }
    return state


def _followed_to_json(followed: FollowedPeriod) -> Json:
    stored = {
        name: value for name, value in vars(followed).items() if name not in ("begins", "ends")
    }
    return stored | {
        "plan": f"{followed.plan.checksum:08x}",
        "marks": followed.marks.code,
        "tickets": list(followed.tickets.items()),
        "seen": list(followed.seen.items()),
    }


def values_to_json(values: Values) -> Json:
    """Return the values as JSON, except that a held set is still a frozenset."""
    lists = {
        name: [{**vars(entry), "protection": entry.protection.stored()} for entry in entries]
        for name, entries in (("records", values.records), ("settings", values.settings))
    }
    return {"format": FORMAT, **lists}


def values_from_json(stored: Json) -> Values:
    """Read the values."""
    records, settings = (
        [
            HeldValue(**{**each, "protection": Protection(**each["protection"])})
            for each in stored[name]
        ]
        for name in ("records", "settings")
    )
    return Values(records, settings)
