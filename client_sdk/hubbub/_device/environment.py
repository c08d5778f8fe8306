"""What the user's system says: where state belongs, and whether telemetry is unwanted."""

from __future__ import annotations

import os
import stat
import sys
from binascii import crc32
from contextlib import suppress

from hubbub._device.automation import automation, is_set
from hubbub._device.folder import Folder, MemoryFolder
from hubbub._device.surroundings import environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hubbub.core.plan import Plan

TESTING = "HUBBUB_TESTING"
_SECURE_MODULES = ("cryptography.hazmat.primitives.hpke", "Cryptodome.Hash.TurboSHAKE128")
_SYSTEMS = {"linux": "linux", "darwin": "macos", "win32": "windows"}


def veto(count_ci: bool) -> str | None:
    """Return why the environment turns the client off, or None if it doesn't."""
    for variable in ("DO_NOT_TRACK", TESTING):
        if is_set(variable):
            return f"{variable} is set"
    return None if count_ci else automation()


def automatic_segment(name: str) -> str:
    """Return the value of a segment that the SDK fills in by itself."""
    finders: dict[str, Callable[[], str]] = {
        "os": lambda: _SYSTEMS.get(sys.platform, sys.platform),
        "python": lambda: f"{sys.version_info[0]}.{sys.version_info[1]}",
        "environment": environment,
    }
    return finders[name]()


def missing_libraries(plan: Plan) -> str | None:
    """Return a message if sealing this plan needs a library that is not installed."""
    if plan.secure and not all(map(_is_installed, _SECURE_MODULES)):
        return "secure mode needs cryptography 47 and pycryptodomex; install hubbub[secure]"
    return None


def _is_installed(module: str) -> bool:
    """Without importing it or its parents, which is too slow for every start of an app."""
    top, *inner = module.split(".")
    path = None
    for name in dict.fromkeys((top, module)):
        specs = (getattr(each, "find_spec", lambda *_: None)(name, path) for each in sys.meta_path)
        if not (spec := next(filter(None, specs), None)):
            return False
        path = [os.path.join(at, *inner[:-1]) for at in spec.submodule_search_locations or ()]
    return True


class Folders:
    """Where apps keep their state. Raises OSError if the user has no such place."""

    def __init__(self, state_dir: str | os.PathLike[str] | None) -> None:
        self._is_default = state_dir is None
        path = _default_dir() if state_dir is None else os.path.expanduser(os.fsdecode(state_dir))
        self._path = os.path.abspath(path)
        # Under sudo, files made there would belong to root, and lock their user out.
        if sys.platform != "win32" and os.geteuid() == 0:
            _refuse_others_home(self._path, self._is_default)

    def of_app(self, app: str) -> Folder:
        """Return the folder that holds the files of the app with this name."""
        return Folder(os.path.join(self._path, app) if self._is_default else self._path, app)

    def without_name(self, lock: object, url: object) -> list[Folder]:
        """Return the folders in which a run saves an opt-out if it can't read its lock, and so does
        not know the app's name. They are named after the collector and after the lock's path. There
        are two, because the release that repairs the lock may change either.
        """
        path = "hubbub.lock" if lock is None else str(lock)
        clues = [f"{url} {os.path.basename(path)}"]
        if os.path.isabs(path):
            clues.append(os.path.normpath(path))
        return [Folder(self._path, f"~{crc32(ascii(clue).encode()):08x}") for clue in clues]


class MemoryFolders(Folders):
    def __init__(self) -> None:
        self._folders: dict[str, Folder] = {}

    def of_app(self, app: str) -> Folder:
        return self._folders.setdefault(app, MemoryFolder(app))

    def without_name(self, lock: object, url: object) -> list[Folder]:
        return [self.of_app("")]


def _default_dir() -> str:
    if sys.platform == "win32":
        base = _absolute("LOCALAPPDATA") or _in_home("AppData", "Local")
    elif sys.platform == "darwin":
        base = _in_home("Library", "Application Support")
    else:
        base = _absolute("XDG_STATE_HOME") or _in_home(".local", "state")
    return os.path.join(base, "hubbub")


def _absolute(variable: str) -> str | None:
    path = os.environ.get(variable, "")
    return path if os.path.isabs(path) else None


def _in_home(*parts: str) -> str:
    home = os.path.expanduser("~")
    # A home that can't be looked at is not a missing one: it may hold an opt-out.
    with suppress(FileNotFoundError, NotADirectoryError):
        if os.path.isabs(home) and stat.S_ISDIR(os.stat(home).st_mode):
            return os.path.join(home, *parts)
    raise FileNotFoundError("there is no home folder to keep state in; pass state_dir")


def _refuse_others_home(path: str, is_default: bool) -> None:
    """A `state_dir` that is outside any home, such as a container's volume, may have any owner."""
    home, folder = os.path.realpath(os.path.expanduser("~")), os.path.realpath(path)
    while folder != os.path.dirname(folder):
        owner = os.stat(folder).st_uid if os.path.exists(folder) else 0
        if owner and (is_default or folder in (home, _home_of(owner))):
            raise PermissionError(f"root keeps no state in {folder}, which is another user's")
        folder = os.path.dirname(folder)


def _home_of(user: int) -> str | None:
    import pwd

    try:
        return os.path.realpath(pwd.getpwuid(user).pw_dir)
    except KeyError:
        return None
