"""The user's terminal: whether a person is at it, and reading a line without waiting for ever."""

from __future__ import annotations

import os
import sys
import time

from hubbub._device import process
from hubbub._device.automation import build_agent, is_set

# Coding agents run commands in a terminal that nobody watches, and set these to say so. Variables
# that an editor also sets in a person's terminal, such as CURSOR_TRACE_ID, don't belong here.
_AGENT_VARIABLES = (
    "AGENT",  # Amp and Goose
    "AI_AGENT",  # a convention that several agents follow
    "ANTIGRAVITY_AGENT",
    "AUGMENT_AGENT",
    "CLAUDECODE",
    "CLINE_ACTIVE",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "COPILOT_AGENT",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "GOOSE_TERMINAL",
    "OPENCODE",
)


def is_at_terminal() -> bool:
    """Tell whether a person would see a prompt, and it would take no input meant for the app."""
    try:
        if not all(os.isatty(each.fileno()) for each in (sys.stdin, sys.stdout, sys.stderr)):
            return False
    except (AttributeError, OSError, ValueError):  # a stream is missing, closed or no file
        return False
    if process.is_multiprocessing_child() or build_agent() or any(map(is_set, _AGENT_VARIABLES)):
        return False
    try:  # a job in the background is stopped when it reads
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (AttributeError, OSError, ValueError):  # the terminal controls no jobs
        return True


if sys.platform == "win32":

    def read_line(deadline: float) -> str:
        """Return a typed line, or "" at the end of input or at the monotonic `deadline`.

        A console can't be asked whether a whole line is ready, so this reads key by key.
        """
        import msvcrt

        line = ""
        while time.monotonic() < deadline:
            if not msvcrt.kbhit():
                time.sleep(0.02)
                continue
            key = msvcrt.getwch()
            if key == "\x03":
                raise KeyboardInterrupt
            if key in "\x04\x1a":
                break
            if key in "\r\n":
                sys.stderr.write("\n")
                return line + "\n"
            if key in "\x00\xe0":  # the first half of an arrow or function key
                msvcrt.getwch()
            elif key != "\b":
                line += key
                sys.stderr.write(key)
            elif line:
                line = line[:-1]
                sys.stderr.write("\b \b")
            sys.stderr.flush()
        return ""

else:

    def read_line(deadline: float) -> str:
        """Return a typed line, or "" at the end of input or at the monotonic `deadline`.

        It reads a byte at a time, so that what is typed after the line is left for the app.
        """
        import select
        import termios

        terminal, line = sys.stdin.fileno(), b""
        while not line.endswith((b"\n", b"\r")):
            if not select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0]:
                try:  # half an answer must not become the start of the app's input
                    termios.tcflush(terminal, termios.TCIFLUSH)
                except termios.error as error:
                    raise OSError(*error.args) from error
                return ""
            if not (typed := os.read(terminal, 1)):
                return ""
            line += typed
        return line.decode(errors="replace")
