import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
violations = runpy.run_path(str(ROOT / ".ci" / "check_imports.py"))["violations"]
DEVICE, CORE = "client_sdk/hubbub/_device/a.py", "client_sdk/hubbub/core/a.py"
ANALYSIS, CLI = "analysis/hubbub_analysis/a.py", "cli/hubbub_cli/a.py"


@pytest.mark.parametrize(
    ("name", "source", "problem"),
    [
        (DEVICE, "import json, msgpack, os", None),
        (DEVICE, "def f():\n    import numpy.linalg", "hubbub may not import numpy"),
        (CORE, "import cryptography", "hubbub may not import cryptography"),
        ("client_sdk/hubbub/core/secure/a.py", "import cryptography", None),
        (ANALYSIS, "from hubbub_store import a, b", "hubbub_analysis may not import hubbub_store"),
        (CLI, "from hubbub_cli._x import y", None),
        (CLI, "from hubbub_store._x import y", "hubbub_store._x.y is private to hubbub_store"),
        (CLI, "from hubbub_store import _x", "hubbub_store._x is private to hubbub_store"),
        (CLI, "from . import x", "write the import in full, so that it can be checked"),
        (CLI, "print(open('f'))", None),
        (CORE, "import time", "a pure module may not import time"),
        (CORE, "from hubbub._device import x", "a pure module may not import hubbub._device.x"),
        (CORE, "open('f')", "a pure module may not call open"),
        (ANALYSIS, "from pathlib import Path", "a pure module may not import pathlib.Path"),
        (ANALYSIS, "path.read_text()", "a pure module may not call read_text"),
        (ANALYSIS, "import datetime\ndatetime.date.today()", "a pure module may not call today"),
    ],
)
def test_the_check_refuses_what_the_rules_forbid(tmp_path, name, source, problem):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(source)
    found = [line.split(": ", 1)[1] for line in violations(tmp_path)]
    assert found == ([problem] if problem else [])


def test_the_check_refuses_an_import_cycle_in_the_sdks_device_package(tmp_path):
    folder = (tmp_path / DEVICE).parent
    folder.mkdir(parents=True)
    (folder / "a.py").write_text("from hubbub._device import b")
    (folder / "b.py").write_text("import hubbub._device.c")
    assert list(violations(tmp_path)) == []
    (folder / "c.py").write_text("def f():\n    from hubbub._device.a import x")
    (found,) = violations(tmp_path)
    assert all(step in found for step in ("a imports b", "b imports c", "c imports a"))
