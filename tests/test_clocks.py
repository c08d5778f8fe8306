"""The helpers that keep a test's result from depending on the day."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from hubbub.core.periods import DAY
from tests import conftest
from tests.support.clocks import NOW, ON_FIXED_DATE, on_fixed_date
from tests.support.servers import environment

ROOT = Path(__file__).parents[1]


def test_this_process_and_a_child_agree_on_the_fixed_date():
    command = [sys.executable, "-c", "import time; print(time.time())"]
    with on_fixed_date():
        before = time.time()
        child = float(subprocess.check_output(command, env=environment(**ON_FIXED_DATE)))
        assert NOW - 1 < before <= child <= time.time() < NOW + DAY / 2


def test_pytest_runs_at_the_date_that_is_asked_for(tmp_path):
    (tmp_path / "test_date.py").write_text(
        "import time\n"
        "def test_date(clock=time.time):\n"
        "    assert time.gmtime(clock())[:3] == (2028, 2, 29)\n"
    )
    command = [sys.executable, "-m", "tests.at_date", "2028-02-29", "-pno:cacheprovider", tmp_path]
    only_pytest = environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    done = subprocess.run(command, cwd=ROOT, env=only_pytest, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(("now", "starts"), [(DAY - 20, DAY + 1), (DAY - 3600, DAY - 3600)])
def test_no_test_starts_just_before_midnight(monkeypatch, now, starts):
    pauses = []
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now)
        patch.setattr(time, "sleep", pauses.append)
        conftest.pytest_runtest_setup()
    assert now + sum(pauses) == starts
