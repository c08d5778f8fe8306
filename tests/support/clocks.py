"""Running code at a chosen date, where it reads `time.time` and takes no clock.

Figures that are grouped by week or month change with the date, even when their noise is seeded.
So a test of such figures builds its data back from `NOW`, and runs the product at that date: a
server with `env=ON_FIXED_DATE`, and a command in this process under `on_fixed_date()`.
"""

import os
import time
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

# A Thursday, early enough in the day that no run of the tests reaches its end.
NOW = datetime(2026, 12, 17, 6, tzinfo=UTC).timestamp()

# Every process gets the same shift, so the clocks of servers that share a store agree.
_SECONDS_TO_NOW = round(NOW - time.time())
_usual_time = time.time


def shifting_by(seconds):
    """Return the variables that set a new Python's clock `seconds` ahead of this process's."""
    folders = [str(Path(__file__).with_name("shifted_clock")), os.environ.get("PYTHONPATH")]
    return {
        "TEST_CLOCK_SHIFT": str(int(os.environ.get("TEST_CLOCK_SHIFT", "0")) + seconds),
        "PYTHONPATH": os.pathsep.join(filter(None, folders)),
    }


ON_FIXED_DATE = shifting_by(_SECONDS_TO_NOW)


def on_fixed_date():
    """Return a context in which `time.time()` runs on from `NOW` in this process.

    It does not reach a default such as `clock=time.time`; pass the clock to those functions.
    """
    return mock.patch("time.time", lambda: _usual_time() + _SECONDS_TO_NOW)


class SteppingClock:
    """The clock of servers that are started with `env`. It runs on from `NOW`, and can step."""

    def __init__(self, folder):
        self._file = folder / "clock-step"
        self.env = ON_FIXED_DATE | {"TEST_CLOCK_STEP": str(self._file)}
        self.set_ahead(0)

    def set_ahead(self, seconds):
        draft = self._file.with_suffix(".new")
        draft.write_text(str(seconds))
        draft.replace(self._file)  # so that no server reads half of it
