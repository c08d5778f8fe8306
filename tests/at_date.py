"""Runs pytest at another date: python -m tests.at_date 2027-01-01T00:05 [ARGUMENT]...

The date is in UTC, and the clock runs on from it. It moves `time.time` in pytest and in the Pythons
that tests start. Redis, browsers and `datetime.now` keep the real date.

libfaketime would move those too, but under its version 0.9.10, which Debian 12 has, Redis does not
start, and in Python 3.11 either `Event.wait` hangs or `time.sleep` fails.
"""

import os
import sys
import time
from datetime import UTC, datetime

from tests.support.clocks import shifting_by

if __name__ == "__main__":
    date, *arguments = sys.argv[1:]
    moment = datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp()
    # A whole second is added so that rounding can't leave the clock on the day before.
    environment = os.environ | shifting_by(int(moment - time.time()) + 1)
    os.execve(sys.executable, [sys.executable, "-m", "pytest", *arguments], environment)
