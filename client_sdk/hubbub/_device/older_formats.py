"""Turns the files that earlier releases kept on a device into today's JSON, as they are read.

Nothing else on the device knows those formats, and this module is loaded only to read one.
"""

from __future__ import annotations

from hubbub.core.marks import plain_marks
from hubbub.core.periods import PERIODS, period_start
from hubbub.core.protection import Protection
from hubbub.core.rule.values import SETTINGS, HeldValue, Values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from hubbub.core.plan import Plan
    from hubbub.core.rule.state import State

    Json = dict[str, Any]

_UNKNOWN_PARTNER = "unknown"
_FACTS = {
    "when a first run ended, and whether the release changed": ["early"],
    "whether the device is new, and its age in months": ["age"],
    **{f"in which {period}s the app ran": ["ran", period] for period in PERIODS},
    **{f"which upload is a {period}'s first": ["first", period] for period in PERIODS},
}


def upgraded_state(
    old: Json, plan_named: Callable[[str], Plan | None], running: Plan, turn: int
) -> Json:
    """Return a state of format 1 or 2 in today's format.

    Each open period had a copy of its lock, named by the period's key. Format 1 had no history, no
    marks and no backlogs.
    """
    periods = [(each, plan) for each in old["open"] if (plan := plan_named(each["key"]))]
    last = periods[-1][1].protection if periods else _last_protection(old, running)
    keys = old.get("carry", {})
    return {
        "ledger": old["ledger"],
        "outbox": old["outbox"],
        "open": [
            {
                **each,
                "lock": each["key"],
                "marks": plain_marks(plan).code if each.get("marks") is None else each["marks"],
                "takes": each.get("takes", {}),
            }
            for each, plan in periods
        ],
        "history": old.get("history", {"new": False}),
        "ran": None,
        "followed": [],
        "spending": {"turn": turn},
        "is_kept": True,
        "last_key": 0,  # the old keys are 64 random bits, so the new ones won't meet them
        "recipient": last.recipient,
        "inherited": old.get("inherited", []),
        "backlogs": {
            kind: {
                "key": keys.get(kind, kind),
                "since": None,
                "protections": [last.stored()],
            }
            for kind in PERIODS
        },
    }


def _last_protection(old: Json, running: Plan) -> Protection:
    """Return the protection of the plan that ran last, as far as the ledger tells it."""
    if old.get("ran") == running.checksum:
        return running.protection
    if old["ledger"].get("rho"):
        return running.protection if running.secure else Protection(0, _UNKNOWN_PARTNER, None)
    epsilons = [epsilon for epsilon, _ in old["ledger"].get("spent", ()) if epsilon]
    return Protection(epsilons[-1], None, None) if epsilons else running.protection


def upgraded_values(old: Json, state: State, running: Plan) -> Values:
    """Return the values in a file of format 1 or 2.

    Only carried records had their protection saved. The others take that of their open period's
    plan, and settings take that of the plan which ran last before the upgrade.
    """
    records = list(_carried_records(old.get("carry", {}), state))
    last = (state.backlogs["month"].protections or [running.protection])[0]
    settings = [
        HeldValue(SETTINGS, name, each["meaning"], last, each["start"], each["held"])
        for name, each in old["sticky"].items()
    ]
    for period in state.open:
        own = old["periods"].get(period.key, {"carried": {}, "recorded": {}})
        month, plan = period_start("month", period.start), period.plan
        for name, held in {**own["carried"], **own["recorded"]}.items():
            metric = plan.metrics[name]
            entry = HeldValue(period.key, name, metric.meaning(), plan.protection, month, held)
            (settings if metric.sticky else records).append(entry)
    return Values(records, settings)


def _carried_records(carry: Json, state: State) -> Iterator[HeldValue]:
    kinds = {backlog.key: kind for kind, backlog in state.backlogs.items()}
    kinds.update({key: kind for period in state.open for kind, key in period.takes.items()})
    # When they were made was not saved. It was in or after the last period that was sealed.
    month = period_start("month", max((high - 1 for _, high in state.ledger.spans), default=0))
    for key, carried in carry.items():
        protection = Protection(**upgraded_terms(carried["terms"])["protection"])
        for name, each in carried["records"].items():
            yield HeldValue(
                key, name, each["meaning"], protection, month, each["held"], kinds.get(key)
            )


def upgraded_terms(old: Json) -> Json:
    """Return as data the terms that format 2 saved in English sentences."""
    partner = None
    for sentence in old["trusts"]:  # "NAME (public key HEX) as its partner"
        name, _, key = sentence.removesuffix(") as its partner").rpartition(" (public key ")
        partner = f"{key} {name}"
    return {
        "protection": Protection(old["upload"], partner, old["recipient"]).stored(),
        "year": old["year"],
        "life": old["life"],
        "clear": [  # a segment's is "whether NAME is VALUE", and a name has no space
            _FACTS.get(fact) or ["segment", *fact.removeprefix("whether ").split(" is ", 1)]
            for fact in old["clear"]
        ],
    }
