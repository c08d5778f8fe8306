"""Handing what is due at exit to a short-lived process, the *sender*, so that the app can end.

The job travels in the environment: other users can't read it there, and nothing can block on it.
It holds no recorded value. It does hold the source of Hubbub and msgpack, because tools such as
`uvx` and self-updaters delete an app as soon as it exits, before the sender could import them.
Secure mode's libraries are compiled, and can't travel so: they are needed to seal, not to send.
"""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress
from importlib.util import find_spec

from hubbub._device import process
from hubbub._device.consent import Consent
from hubbub._device.files import fresh_state
from hubbub._device.folder import Folder
from hubbub._device.notes import SENDER_LIFE
from hubbub._device.storage import StoredDevice
from hubbub._device.stored import state_from_json, state_to_json
from hubbub._device.uploader import Uploader
from hubbub.core.plan import Plan
from hubbub.core.rule.events import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_JOB = "HUBBUB_JOB_{}"
_PART = 30_000  # characters; Windows allows no more in one variable
# The sender starts in a process group of its own. Only a process that leads no group can leave the
# terminal's session, hence the fork: `posix_spawn` lacks `setsid` in conda's builds of Python.
# The watchdog of `faulthandler` ends it on every system, whatever it is stuck in.
_PROGRAM = f"""\
import sys
sys.path[:] = sys.argv[1:]
import os
os.chdir(os.sep)
if hasattr(os, "fork"):
    if os.fork():
        os._exit(0)
    os.setsid()
import faulthandler, json
from importlib.machinery import ModuleSpec
faulthandler.dump_traceback_later({SENDER_LIFE}, exit=True)
parts = []
while part := os.environ.get({_JOB!r}.format(len(parts))):
    parts.append(part)
job = json.loads("".join(parts))

class CarriedModules:
    def find_spec(self, name, path=None, target=None):
        for key in (name, name + ".__init__"):
            if key in job["sources"]:
                return ModuleSpec(name, self, origin=key, is_package=key != name)
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(job["sources"][module.__spec__.origin], vars(module))

sys.meta_path.insert(0, CarriedModules())
from hubbub._device.detach import deliver
deliver(job)
"""


def hand_over(uploader: Uploader, due: list[str], *, at_once: bool) -> bool:
    """Have the periods with the `due` keys sealed, and the outbox sent. False if that can't be."""
    if not _can_detach(uploader):
        return False
    device = uploader.device
    # The interpreter behind a virtual environment outlives it.
    python = os.path.realpath(getattr(sys, "_base_executable", None) or sys.executable)
    ours = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    paths = [os.path.abspath(path) for path in (*sys.path, ours) if isinstance(path, str)]
    try:
        job = {
            "lock": bytes(device.plan).decode(),
            "folder": device.consent.folder.path,
            "state": state_to_json(device.files.state() or fresh_state())
            if device.ephemeral
            else None,
            "endpoint": uploader.endpoint,
            "now": device.clock(),  # the app's own clock, which the sender keeps to
            "due": due,
            "at_once": at_once,
            "sources": {**_sources("hubbub"), **_sources("msgpack")},
        }
        uploader.notes.expect_sender(device.clock())
        _spawn([python, "-S", "-c", _PROGRAM, *paths], _environment_with(json.dumps(job)))
    except OSError:
        return False
    return True


def deliver(job: dict[str, Any]) -> None:
    """Do the sender's whole work. It opens no period: it is not a run of the app."""
    plan, began = Plan(job["lock"]), time.monotonic()
    device = StoredDevice(
        Run(plan, []),
        Consent(Folder(job["folder"], plan.app)),
        lambda: job["now"] + time.monotonic() - began,
        ephemeral=job["state"] is not None,
    )
    if device.ephemeral:
        device.files.commit(state_from_json(job["state"], lambda name: plan))
    uploader = Uploader(device, job["endpoint"])
    if job["due"]:
        uploader.seal(job["due"])
    uploader.send(at_once=job["at_once"])
    uploader.notes.clear_sender()


def _can_detach(uploader: Uploader) -> bool:
    """In a frozen or embedding app, `sys.executable` is the app itself. A context of `ssl` can't
    be passed on. And the end of a container's first process kills all others.
    """
    name = os.path.basename(sys.executable or "").lower()
    is_frozen = hasattr(sys, "frozen") or "__compiled__" in globals()
    is_python = name.startswith(("python", "pypy")) and not is_frozen
    return is_python and uploader.ssl_context is None and os.getpid() != 1


def _environment_with(job: str) -> dict[str, str]:
    parts = [*(job[at : at + _PART] for at in range(0, len(job), _PART)), ""]
    return {**os.environ, **{_JOB.format(at): part for at, part in enumerate(parts)}}


def _sources(package: str) -> dict[str, str]:
    """Return the source of a package's modules, by names such as `hubbub.core.__init__`.

    msgpack works without its compiled part. A package that is installed without its source gives
    nothing, and the sender imports it in the usual way.
    """
    spec = find_spec(package)
    if spec is None or not (spec.origin or "").endswith(".py"):
        return {}
    root, files = os.path.dirname(spec.origin or ""), {}
    if archive := getattr(spec.loader, "archive", None):
        import zipfile

        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                path = os.path.join(archive, *name.split("/"))
                if path.startswith(root + os.sep) and name.endswith(".py"):
                    files[path] = zipped.read(name)
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name != "__pycache__"]
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            with open(path, "rb", buffering=0) as file:
                files[path] = file.read()
    return {
        package + path[len(root) : -len(".py")].replace(os.sep, "."): source.decode()
        for path, source in files.items()
    }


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
            setpgroup=0,
            setsigmask=(),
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
