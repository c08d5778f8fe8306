"""Moves Python's clock by TEST_CLOCK_SHIFT seconds, in each process that has this on its path.

Python imports this before any other code, so a default such as `clock=time.time` is moved too.
"""

import os
import time

_shift = int(os.environ.get("TEST_CLOCK_SHIFT", "0"))
_real_time, _real_time_ns = time.time, time.time_ns
time.time = lambda: _real_time() + _shift
time.time_ns = lambda: _real_time_ns() + _shift * 10**9
