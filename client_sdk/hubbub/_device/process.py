"""Living in someone else's process: its threads, signals, forks and exit."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
from contextlib import suppress

from hubbub._device.fork_warning import hide_if_only_ours
from hubbub._device.mutex import close_inherited

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    class Listener(Protocol):
        """A running client, which must hear of the process's forks and exit."""

        def close(self) -> None: ...

        def save(self) -> None: ...

        def stop(self, reason: str) -> None: ...

        def after_fork(self) -> None: ...


_LONGEST_IMPORT = 2
_listeners: list[Listener] = []
_importing = threading.RLock()
_finalizer: Any = None
_renews = False


def register(listener: Listener) -> None:
    """Have `listener` closed at exit and told of forks, until `unregister`."""
    _close_with_multiprocessing()
    _renew_in_children()
    if listener not in _listeners:
        _listeners.append(listener)


def unregister(listener: Listener) -> None:
    """Stop telling `listener` of forks and of the exit."""
    with suppress(ValueError):
        _listeners.remove(listener)


def registered() -> list[Listener]:
    """Return the listeners that are registered now."""
    return list(_listeners)


def is_multiprocessing_child() -> bool:
    """Tell whether multiprocessing started this process. Its end is then not the run's end."""
    module = sys.modules.get("multiprocessing.process")
    return module is not None and module.parent_process() is not None


def may_be_terminated() -> bool:
    """Tell whether this is, or may be about to become, a process such as a pool's worker, which
    multiprocessing ends by a signal and with no exit handler.
    """
    module = sys.modules.get("multiprocessing.process")
    current = module and module.current_process()
    return bool(current and (current.daemon or getattr(current, "_inheriting", False)))


def loading() -> threading.RLock:
    """Return the lock to hold while importing in the background. A fork or an exit waits for it,
    because a child that is forked during an import hangs when it imports the same module.
    """
    return _importing


def start_thread(name: str, work: Callable[[], None]) -> threading.Thread:
    """Run `work` in a new daemon thread that receives no signals."""
    starter = threading.get_native_id()

    def run() -> None:
        # Signals are for the app's threads. Above all, our SIGPIPE must not end the app. But
        # under gevent this is the app's own thread, whose signals must get through.
        if hasattr(signal, "pthread_sigmask") and threading.get_native_id() != starter:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        work()

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread


def _close_all() -> None:
    with suppress(KeyboardInterrupt):  # the user won't wait, and needs no traceback of ours
        for listener in registered():
            listener.close()
        # For good: OpenSSL crashes the process if it is unloaded while it reads certificates.
        _importing.acquire(timeout=_LONGEST_IMPORT)


def _close_with_multiprocessing() -> None:
    """Its children skip atexit, and run only the finalizers made since they began."""
    global _finalizer
    util = sys.modules.get("multiprocessing.util")
    if util and not (_finalizer and _finalizer.still_active()):
        _finalizer = util.Finalize(None, _close_all, exitpriority=0)


def _renew_in_children() -> None:
    """A child drops the finalizers that were made while it forked, or imported the app."""
    global _renews
    if not _renews and (util := sys.modules.get("multiprocessing.util")):
        util.register_after_fork(_close_with_multiprocessing, lambda register: register())
        _renews = True


def _before_fork() -> None:
    for listener in registered():
        listener.save()  # a parent that makes a daemon often leaves by os._exit
    _importing.acquire(timeout=_LONGEST_IMPORT)
    hide_if_only_ours("hubbub-")


def _after_fork_in_parent() -> None:
    with suppress(RuntimeError):  # the wait ran out
        _importing.release()


def _after_fork_in_child() -> None:
    global _importing, _finalizer
    _importing, _finalizer = threading.RLock(), None
    close_inherited()
    for listener in registered():
        listener.after_fork()
    _renew_in_children()


atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
