"""Handing what is due at exit to a short-lived process, so that the app need not wait.

The job travels in the environment: other users can't read it there, and nothing can block on it.
It holds no recorded value.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from contextlib import suppress

from hubbub._device import process
from hubbub._device.consent import Consent
from hubbub._device.courier import Courier
from hubbub._device.device import Device
from hubbub._device.folder import Folder
from hubbub._device.state import State
from hubbub.core.plan import Plan

_JOB = "HUBBUB_JOB_{}"
_PART = 30_000  # characters; Windows allows no more in one variable
_LONGEST_LIFE = 60
_PROGRAM = """\
import os, sys
os.chdir(os.sep)
sys.path[:] = sys.argv[1:]
from hubbub._device.detach import deliver
deliver()
"""


def hand_over(courier: Courier, due: list[str], *, at_once: bool) -> bool:
    """Have the periods with the `due` keys sealed, and the outbox sent. False if that can't be."""
    if not _can_detach(courier):
        return False
    device = courier.device
    job = json.dumps(
        {
            "lock": bytes(device.plan).decode(),
            "folder": device.consent.folder.path,
            "state": (device.files.state() or State()).stored() if device.ephemeral else None,
            "endpoint": courier.endpoint,
            "clock_ahead": device.clock() - time.time(),
            "due": due,
            "at_once": at_once,
        }
    )
    parts = [*(job[at : at + _PART] for at in range(0, len(job), _PART)), ""]
    environment = {**os.environ, **{_JOB.format(at): part for at, part in enumerate(parts)}}
    ours = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    paths = [os.path.abspath(path) for path in (*sys.path, ours) if isinstance(path, str)]
    try:
        _spawn([sys.executable, "-c", _PROGRAM, *paths], environment)
    except (OSError, NotImplementedError):
        return False
    return True


def _can_detach(courier: Courier) -> bool:
    """In a frozen or embedding app, `sys.executable` is the app itself. A context of `ssl` can't
    be passed on. And the end of a container's first process kills all others.
    """
    name = os.path.basename(sys.executable or "").lower()
    is_frozen = hasattr(sys, "frozen") or "__compiled__" in globals()
    is_python = name.startswith(("python", "pypy")) and not is_frozen
    return is_python and courier.ssl_context is None and os.getpid() != 1


def deliver() -> None:
    """The whole life of the detached process. It opens no period: it is not a run of the app."""
    if hasattr(signal, "alarm"):
        signal.alarm(_LONGEST_LIFE)
    parts: list[str] = []
    while part := os.environ.get(_JOB.format(len(parts))):
        parts.append(part)
    job = json.loads("".join(parts))
    plan = Plan(job["lock"])
    device = Device(
        plan,
        [],
        Consent(Folder(job["folder"], plan.app)),
        lambda: time.time() + job["clock_ahead"],
        ephemeral=job["state"] is not None,
    )
    if device.ephemeral:
        device.files.commit(State(job["state"]))
    courier = Courier(device, job["endpoint"])
    courier.seal(lambda period: period.key in job["due"])
    courier.send(at_once=job["at_once"])


if sys.platform == "win32":

    def _spawn(command: list[str], environment: dict[str, str]) -> None:
        import subprocess

        child = subprocess.Popen(
            command,
            env=environment,
            cwd=os.sep,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        child.returncode = 0  # or Python warns that it still runs

else:

    def _spawn(command: list[str], environment: dict[str, str]) -> None:
        """Not by `subprocess`, which takes longer to import than all else that an exit does."""
        null = [(os.POSIX_SPAWN_OPEN, file, os.devnull, os.O_RDWR, 0) for file in range(3)]
        child = os.posix_spawn(
            command[0],
            command,
            environment,
            file_actions=[*null, *((os.POSIX_SPAWN_CLOSE, file) for file in _inheritable())],
            setsid=True,
            setsigmask=(),
            setsigdef=[signal.SIGALRM],
        )

        def reap() -> None:  # for an app that lives on after `close()`
            with suppress(ChildProcessError):
                os.waitpid(child, 0)

        with suppress(RuntimeError):
            process.start_thread("hubbub-reaper", reap)

    def _inheritable() -> list[int]:
        """The files that the app was handed, or means to hand on, beside the standard three."""
        files = []
        for file in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):
                if file > 2 and os.get_inheritable(file):
                    files.append(file)
        return files
