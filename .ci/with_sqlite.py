"""Runs pytest with the SQLite that is installed in the folder given first."""

import ctypes
import os
import sys

import pytest

ctypes.CDLL(f"{sys.argv[1]}/lib/libsqlite3.so.0")
# Python may have been built for a later SQLite, and name functions that this one lacks.
sys.setdlopenflags(os.RTLD_LAZY)
version = __import__("sqlite3").sqlite_version
sys.exit(pytest.main(sys.argv[2:]) if version.startswith("3.34.") else f"This is SQLite {version}.")
