"""Finding the programs that tests run, and ports to run them on."""

import os
import shutil
import socket

import pytest


def require(*names):
    """The path of the first of these programs. Without one: skip, or under CI, fail."""
    for name in names:
        # Debian keeps servers such as nginx off an ordinary user's PATH.
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
    reason = f"{names[0]} is not installed"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
