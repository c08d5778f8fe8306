"""Showing the consent prompt, and reading the user's answer."""

from __future__ import annotations

import sys
import time

from hubbub._device.terminal import read_line
from hubbub.core.consent_text import describe_short
from hubbub.core.terminal import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

    from hubbub._device.consent import Consent
    from hubbub._plan import Plan

_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}
_TRIES = 3


def answer_to(plan: Plan, consent: Consent, refuse: str | None, timeout: float) -> bool | None:
    """Show the prompt and return the answer, or None if there is none within `timeout` seconds.
    A bare Enter leaves telemetry on or off, as it is.
    """
    deadline = time.monotonic() + timeout
    objection = consent.standing()[1]
    answers = {**_ANSWERS, "": objection is None}
    question = f"Send these statistics? [{'y/N' if objection else 'Y/n'}] "
    text = describe_short(plan, refuse and f"answer no, or later run `{refuse}`") + "\n"
    if objection and consent.has_yes():
        text = f"You are asked again, as {printable(objection)}.\n{text}"
    try:
        for prompt in (text + question, *[question] * (_TRIES - 1)):
            sys.stderr.write(prompt)
            sys.stderr.flush()
            line = read_line(deadline)
            if not line:
                sys.stderr.write("\nNo answer, so nothing is sent from this run.\n")
                break
            if line.strip().lower() in answers:
                return answers[line.strip().lower()]
    except (OSError, ValueError):  # the terminal has gone
        pass
    return None


def hide_traceback(interrupt: KeyboardInterrupt) -> None:
    """Have Python print nothing if `interrupt` ends the app. The app can still catch it, and
    otherwise dies of SIGINT as usual, which stops a shell script that runs it.
    """
    earlier = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if error is interrupt:
            sys.stderr.write("\n")
        else:
            earlier(kind, error, trace)

    sys.excepthook = hook
