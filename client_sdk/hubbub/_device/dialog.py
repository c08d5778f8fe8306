"""Talking with the user: the consent prompt, and the app's `telemetry` command."""

from __future__ import annotations

import os
import sys

from hubbub._device import process
from hubbub._device.environment import is_set
from hubbub.core.describe import describe_short
from hubbub.core.terminal import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub._device.client import Client
    from hubbub._device.consent import Consent
    from hubbub._plan import Plan

_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}
_TRIES = 3
_WORDS = "Say on, off, status, or show for what is collected and recorded."


def is_at_terminal() -> bool:
    """Whether a person would see a prompt, and it would take no input that is meant for the app."""
    try:
        streams = (sys.stdin, sys.stdout, sys.stderr)
        if is_set("CI") or process.is_helper() or not all(each.isatty() for each in streams):
            return False
    except (AttributeError, OSError, ValueError):  # a stream is missing or closed
        return False
    try:  # a job in the background is stopped when it reads
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (AttributeError, OSError, ValueError):  # the terminal controls no jobs
        return True


def answer_to(plan: Plan, consent: Consent, refuse: str | None) -> bool | None:
    """None if the user gives none. A bare Enter leaves telemetry on or off, as it is."""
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
            line = sys.stdin.readline()
            if not line:
                sys.stderr.write("\n")
                break
            if line.strip().lower() in answers:
                return answers[line.strip().lower()]
    except (OSError, ValueError):  # the terminal has gone, or what was typed is not text
        pass
    return None


def run_command(client: Client, plan: Plan | None, word: object) -> str:
    word = "status" if word is None else str(word).strip().lower()
    if word == "off":
        if client.opt_out():
            return "Telemetry is off. Nothing more is recorded or sent."
        return (
            f"Telemetry is off for this run only: {client.status().last_error or 'no state folder'}"
            ".\nSet DO_NOT_TRACK=1 to keep it off."
        )
    if word == "on":
        client.opt_in()
    elif word == "show":
        return f"{plan.describe()}\n\n{client.status()}" if plan else str(client.status())
    elif word != "status":
        return _WORDS
    return client.status().summary()
