"""What the user's system says: where state belongs, and whether telemetry is unwanted."""

from __future__ import annotations

import os
import sys


def veto(count_ci: bool) -> str | None:
    """Why the environment turns the client off, if it does."""
    if _is_set("DO_NOT_TRACK"):
        return "DO_NOT_TRACK is set"
    if _is_set("CI") and not count_ci:
        return "CI is set"
    return None


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false")


def default_state_dir(app: str) -> str:
    """Raises OSError if the user has no such place."""
    if sys.platform == "win32":
        base = _absolute("LOCALAPPDATA") or _in_home("AppData", "Local")
    elif sys.platform == "darwin":
        base = _in_home("Library", "Application Support")
    else:
        base = _absolute("XDG_STATE_HOME") or _in_home(".local", "state")
    return os.path.join(base, "hubbub", app)


def _absolute(variable: str) -> str | None:
    path = os.environ.get(variable, "")
    return path if os.path.isabs(path) else None


def _in_home(*parts: str) -> str:
    home = os.path.expanduser("~")
    if not os.path.isabs(home) or not os.path.isdir(home):
        raise FileNotFoundError("there is no home folder to keep state in; pass state_dir")
    # Under sudo, folders made here would belong to root, and lock their user out.
    if sys.platform != "win32" and os.geteuid() == 0 and os.stat(home).st_uid != 0:
        raise PermissionError("the home folder is another user's; pass state_dir")
    return os.path.join(home, *parts)
