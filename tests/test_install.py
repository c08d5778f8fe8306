"""Hubbub installed outside the checkout, into new environments."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.apps import candid_plan, told
from tests.support.collectors import FakeCollector
from tests.support.programs import require

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "DO_NOT_TRACK"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, requirement):
    venv.create(folder / "env")
    programs = folder / "env" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    run(*pip, "install", "--quiet", "--no-compile", requirement, cwd=folder)
    return programs, run(*pip, "list", "--format=freeze", cwd=folder)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree, committed or not."""
    git, folder = require("git"), tmp_path_factory.mktemp("source") / "hubbub"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv*", ".*_cache"))
    run(git, "init", cwd=folder)
    run(git, "add", ".", cwd=folder)
    run(git, "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    run(sys.executable, "-m", "build", cwd=source)  # by way of the source distribution
    return next(source.glob("dist/*.whl"))


def test_the_demo_runs(tmp_path, wheel):
    programs, _ = install(tmp_path, f"hubbub[server] @ {wheel.as_uri()}")
    ports = ["--port", "0", "--dashboard-port", "0"]
    output = run(programs / "hubbub", "demo", "--exit", "--devices", "1000", *ports, cwd=tmp_path)
    assert "\n  sync " in output.split("95% interval")[1]
    [package] = tmp_path.glob("env/lib/*/site-packages/hubbub_dashboards")
    for folder in ("static", "templates"):
        assert sorted(os.listdir(package / folder)) == sorted(
            os.listdir(ROOT / "dashboards/hubbub_dashboards" / folder)
        )


def test_a_git_url_installs_the_same_files_as_the_wheel(tmp_path, source, wheel):
    """The files include the list of dependencies, so the tests of the wheel hold for both."""
    install(tmp_path, f"hubbub @ git+file://localhost{source}")
    [installed] = tmp_path.glob("env/lib/*/site-packages")
    [record] = installed.glob("hubbub-*.dist-info/RECORD")
    with zipfile.ZipFile(wheel) as archive:
        built = {name: archive.read(name) for name in archive.namelist()}
    del built[str(record.relative_to(installed))]  # pip writes this one anew
    assert [name for name in built if (installed / name).read_bytes() != built[name]] == []
    packaged = {
        str(path.relative_to(installed))
        for path in installed.glob("hubbub*/**/*")
        if path.is_file() and not path.is_relative_to(record.parent)
    }
    assert packaged == {name for name in built if ".dist-info/" not in name}


def test_the_sdk_needs_only_msgpack(tmp_path, wheel):
    programs, installed = install(tmp_path, str(wheel))
    assert {line.partition("==")[0] for line in installed.split()} == {"hubbub", "msgpack"}
    (tmp_path / "hubbub.lock").write_bytes(bytes(candid_plan()))
    with FakeCollector() as collector:
        code = (
            f"import hubbub, hubbub.testing; t = hubbub.Client('hubbub.lock', {collector.url!r},"
            "consent='opt-out', state_dir='state', count_ci=True, strict=True);"
            "t.record('last', 'sync'); t.flush(30); print(t.status())"
        )
        assert "Uploads made: 1." in run(programs / "python", "-c", code, cwd=tmp_path)
    assert [told(upload) for upload in collector.uploads()] == ["sync"]
    refusal = subprocess.run([programs / "hubbub", "demo"], capture_output=True, text=True)
    assert (refusal.returncode, ".[server]" in refusal.stderr) == (1, True)
