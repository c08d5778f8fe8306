"""The example in docs/libraries.md, run as it is written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.collectors import FakeCollector
from tests.support.plans import plan_of
from tests.support.servers import wait_until

GUIDE = (Path(__file__).parents[1] / "docs/libraries.md").read_text(encoding="utf-8")
SCHEMA, LIBRARY, ANSWERS = re.findall(r"```\w*\n(.*?)```", GUIDE, re.DOTALL)
KERNEL = """
import sys, types
shell = types.SimpleNamespace(kernel=object())
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
"""
USE = "\nassert tidy.dedupe(tidy.strip(['a', ' a'])) == ['a']; print(tidy.telemetry.status())"


@pytest.fixture
def run(tmp_path):
    def run(code):
        env = {"HOME": str(tmp_path), "PATH": os.defpath}
        return subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, env=env, text=True
        )

    with FakeCollector() as run.collector:
        package = tmp_path / "tidy"
        package.mkdir()
        (package / "hubbub.lock").write_bytes(bytes(plan_of(SCHEMA)))
        source = LIBRARY.replace("https://telemetry.example.com", run.collector.url)
        (package / "__init__.py").write_text(source)
        yield run


def test_a_script_is_left_alone_until_its_user_opts_in(run):
    assert run("import tidy" + USE).startswith("Telemetry is off")
    assert not run.collector.requests
    run(re.search(r'python -c "(.*?)"', GUIDE)[1])
    assert "functions: ['dedupe', 'strip']" in run("import tidy" + USE)


def test_a_notebook_is_asked_and_then_counted_as_one(run):
    yes = ANSWERS.splitlines()[0]
    assert yes in run(f"{KERNEL}import tidy\n{yes}{USE}")
    wait_until(lambda: run.collector.requests)
    [upload] = run.collector.uploads()
    assert plan_of(SCHEMA).segments["environment"][upload.segments[1]] == "notebook"
    assert run(f"{KERNEL}import tidy") == ""
