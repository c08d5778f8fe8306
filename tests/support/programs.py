"""Finding the programs that tests run, and ports to run them on."""

import os
import shutil
import socket
import unittest


def require(*names):
    """Return the path of the first of these programs. Without one: skip, or under CI, fail.

    Benchmarks call this too, so it must not need pytest, which treats `SkipTest` as a skip.
    """
    for name in names:
        # Debian keeps servers such as nginx off an ordinary user's PATH.
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
    reason = f"{names[0]} is not installed"
    if os.environ.get("CI"):
        raise FileNotFoundError(reason)
    raise unittest.SkipTest(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
