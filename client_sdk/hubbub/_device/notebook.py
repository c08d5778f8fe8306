"""Asking for consent in a notebook.

A prompt would stop "Run all" until somebody answered. So the question is printed under the cell,
and the user answers in another cell whenever they like.
"""

from __future__ import annotations

import sys
from contextlib import suppress

from hubbub.core.consent_text import describe_short
from hubbub.core.terminal import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hubbub._device.consent import Consent
    from hubbub._plan import Plan

# The `command` method of each client that has shown its question, by the app's name.
_askers: dict[str, Callable[[str], str]] = {}


def show_question(
    plan: Plan, consent: Consent, refuse: str | None, command: Callable[[str], str]
) -> None:
    """Print what is collected and how to answer, and let `answer` reach the client's `command`."""
    _askers[plan.app] = command
    yes, no = (f'import hubbub; hubbub.answer("{plan.app}", "{word}")' for word in ("yes", "no"))
    objection = consent.standing()[1]
    lines = [
        describe_short(plan, f"run `{refuse or no}`"),
        f"To agree, run `{yes}`.",
        f"Until you answer, it is {'off' if objection else 'on'}.",
    ]
    if objection and consent.has_yes():
        lines.insert(0, f"You are asked again, as {printable(objection)}.")
    with suppress(AttributeError, OSError, ValueError):  # there is nowhere to print
        sys.stdout.write("\n".join(lines) + "\n")


def answer(app: str, word: str) -> None:
    """Answer "yes" or "no" to the question that `app` has shown in this notebook, and print whether
    its telemetry is then on. The answer is remembered.
    """
    if word not in ("yes", "no"):
        raise ValueError(f'the answer must be "yes" or "no", not {word!r}')
    if app not in _askers:
        raise ValueError(
            f"{app!r} has not asked in this session. Import it first; if it shows no question, "
            "it has your answer already."
        )
    print(_askers[app]("on" if word == "yes" else "off"))
