"""Moves Python's clock by TEST_CLOCK_SHIFT seconds, in each process that has this on its path.

Python imports this before any other code, so a default such as `clock=time.time` is moved too.
If TEST_CLOCK_STEP names a file, the seconds in it are added as well, and can change at any moment.
"""

import os
import time
from pathlib import Path

_shift = int(os.environ.get("TEST_CLOCK_SHIFT", "0"))
_real_time, _real_time_ns = time.time, time.time_ns
_step_file = os.environ.get("TEST_CLOCK_STEP")


def _seconds_ahead():
    return _shift + (int(Path(_step_file).read_text()) if _step_file else 0)


time.time = lambda: _real_time() + _seconds_ahead()
time.time_ns = lambda: _real_time_ns() + _seconds_ahead() * 10**9
