"""`record_crashes`, in real processes that crash."""

import subprocess
import sys

import pytest

from hubbub.testing import FakeClient
from tests.support.plans import plan_of

PLAN = plan_of("""
app = "notes"
epsilon = 4
[metrics.crashed]
type = "flag"
[metrics.errors]
type = "set"
items = ["KeyError", "subprocess.SubprocessError"]
""")
IN_THREAD = "import threading; threading.Thread(target=lambda: {}).start()"
KEY_ERROR = {"crashed": True, "errors": ["KeyError"]}


@pytest.mark.parametrize(
    ("code", "recorded"),
    [
        ("{}['secret']", KEY_ERROR),
        ("sys.excepthook = lambda *error: print('own hook'); {}['secret']", KEY_ERROR),
        ("1 / 0", {"crashed": True}),
        (
            "import subprocess; raise subprocess.SubprocessError",
            {"crashed": True, "errors": ["subprocess.SubprocessError"]},
        ),
        (IN_THREAD.format("{}['secret']"), KEY_ERROR),
        (IN_THREAD.format("sys.exit(1)"), {}),
        ("sys.exit(3)", {}),
        ("raise KeyboardInterrupt", {}),
        ("sys.ps1, sys.last_value = '>>> ', KeyError()", {}),  # as a prompt leaves them
    ],
)
def test_a_crash_is_recorded_and_looks_as_it_did(app, code, recorded):
    def outcome(wiring):
        source = app.source(f"{wiring}\n{code}")
        done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    app.ship(PLAN)
    assert outcome("client().record_crashes(types='errors')") == outcome("pass")
    assert app.visit().recorded == recorded


@pytest.mark.parametrize("names", [("gone",), ("errors",), ("crashed", "crashed")])
def test_a_metric_that_does_not_fit_is_a_mistake_at_once(app, names):
    with pytest.raises(ValueError, match="the plan has no"):
        FakeClient(PLAN).record_crashes(*names)
    app.ship(PLAN)
    client = app.client(strict=False)
    client.record_crashes(*names)
    assert "the plan has no" in client.status().last_error
