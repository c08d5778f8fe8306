"""`init --from` and `record_usage` on real tools from PyPI, one for each library."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from hubbub import Plan
from hubbub_cli._main import hubbub

# Each tool, with as much of what it needs as it imports before it parses.
TOOLS = """
    pre-commit==4.7.0 cfgv==3.5.0 identify==2.6.20 pyyaml==6.0.5
    sqlite-utils==4.4 click==8.5.1 click-default-group==1.2.4 pluggy==1.7.0 sqlite-fts4==1.0.3
    python-dateutil==4.0.0 tabulate==0.10.0
    fastapi-cli==0.0.35 typer==0.30.1 annotated-doc==0.0.7 annotated-types==0.8.0 pydantic==2.14.4
    pydantic-core==2.50.5 typing-extensions==4.16.0 typing-inspection==0.4.5 shellingham==1.5.4
    rich==15.0.0 rich-toolkit==0.20.6 uvicorn==0.58.0
"""
TYPER_ON_CLICK = "typer==0.15.4 click==8.1.8"  # from before Typer bundled its own Click
USE = """
import argparse, json, pkgutil, sys
from hubbub.testing import FakeClient

def record(parser, *_):
    telemetry = FakeClient("hubbub.lock")
    telemetry.record_usage(parser, sys.argv[2:])
    print(json.dumps(telemetry.recorded))
    sys.exit()

found = pkgutil.resolve_name(sys.argv[1])
if sys.argv[1].endswith(":main"):  # as if main() called record_usage before it parses
    argparse.ArgumentParser.parse_args = record
    found()
record(found)
"""
TYPER_APP = """
import typer

app, remote = typer.Typer(), typer.Typer()
app.add_typer(remote, name="remote")

@app.callback()
def top(token: str = ""):
    raise AssertionError

@remote.command()
def add_url(name: str, force: bool = False):
    raise AssertionError
"""


def install(folder, requirements):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
    subprocess.run([*pip, "--target", folder, *requirements.split()], check=True)
    return folder


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return install(tmp_path_factory.mktemp("tools"), TOOLS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)


def wire_up(reference, flag, line):
    """Start a schema that watches `flag`. Return its commands, and what `line` records."""
    before = set(os.listdir())
    result = CliRunner().invoke(hubbub, ["init", "--from", reference])
    assert result.exit_code == 0, result.output
    assert set(os.listdir()) == before | {"hubbub.toml"}
    with open("hubbub.toml", "a") as schema:
        schema.write(f'[metrics.flags]\ntype = "set"\nperiod = "month"\nitems = ["{flag}"]\n')
    assert CliRunner().invoke(hubbub, ["plan", "hubbub.toml"]).exit_code == 0
    recorded = subprocess.check_output([sys.executable, "-c", USE, reference, *line.split()])
    return Plan.load("hubbub.lock").metrics["commands"].items, json.loads(recorded)


@pytest.mark.parametrize(
    ("reference", "another", "line", "flag"),
    [
        ("pre_commit.main:main", "autoupdate", "run -v --all-files gc", "run --all-files"),
        ("sqlite_utils.cli:cli", "vacuum", "tables my.db --counts --csv", "tables --counts"),
        ("fastapi_cli.cli:app", "run", "dev --host run --no-reload", "dev --no-reload"),
    ],
)
def test_a_real_tool(tools, monkeypatch, reference, another, line, flag):
    monkeypatch.setenv("PYTHONPATH", str(tools))
    commands, recorded = wire_up(reference, flag, line)
    assert another in commands
    assert recorded == {"commands": [line.split()[0]], "flags": [flag]}


@pytest.mark.parametrize("bundles_click", [True, False])
def test_a_typer_app_with_groups(tools, tmp_path, monkeypatch, bundles_click):
    libraries = tools if bundles_click else install(tmp_path / "libraries", TYPER_ON_CLICK)
    monkeypatch.setenv("PYTHONPATH", str(libraries))
    (tmp_path / "tool.py").write_text(TYPER_APP)
    flag = "remote add-url --force"
    commands, recorded = wire_up("tool:app", flag, "--token remote remote add-url origin --force")
    assert commands == ("remote", "remote add-url", "other")
    assert recorded == {"commands": ["remote", "remote add-url"], "flags": [flag]}
