"""Runs that no person made don't count: those of build agents, pytest and shell completion."""

import os
import subprocess
import sys

import pytest

COMPLETING = "the shell is asking for completions"


@pytest.fixture
def run_as(monkeypatch):
    """Sets the variables and the command line of a line like `NAME=value program word`."""

    def run_as(line):
        words = line.split()
        while "=" in words[0]:
            monkeypatch.setenv(*words.pop(0).split("="))
        monkeypatch.setattr(sys, "argv", words)

    return run_as


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("TF_BUILD=True todo", "TF_BUILD is set"),
        ("JENKINS_URL=https://ci.example.com BUILD_ID=7 todo", "JENKINS_URL is set"),
        ("JENKINS_HOME=/var/jenkins BUILD_ID=7 todo", "JENKINS_HOME is set"),
        ("TEAMCITY_VERSION=2025.1 todo", "TEAMCITY_VERSION is set"),
        ("CODEBUILD_BUILD_ARN=arn:aws:codebuild todo", "CODEBUILD_BUILD_ARN is set"),
        ("CI=false GITHUB_ACTIONS=true todo", "GITHUB_ACTIONS is set"),
        ("PYTEST_VERSION=8.2.0 todo", "pytest is running"),
        ("PYTEST_CURRENT_TEST=test_it todo", "pytest is running"),
        ("/usr/bin/pytest -q", "pytest is running"),
        ("/lib/pytest/__main__.py", "pytest is running"),
        ("_TODO_COMPLETE=bash_source todo", COMPLETING),
        ("_MY_TODO_COMPLETE=fish_complete python", COMPLETING),
        ("_TODO_COMPLETE=complete_zsh todo", COMPLETING),
        ("_TODO_COMPLETE=source todo", COMPLETING),
        ("_ARGCOMPLETE=1 todo", COMPLETING),
        ("todo --print-completion=zsh", COMPLETING),
        ("todo --show-completion", COMPLETING),
        ("todo completion bash", COMPLETING),
    ],
)
def test_an_automatic_run_is_off_unless_it_is_asked_for(app, run_as, line, reason):
    run_as(line)
    assert app.client().status().off_because == reason
    assert not app.state.exists()
    assert app.client(count_ci=True).status().enabled


@pytest.mark.parametrize(
    "line",
    [
        "todo",
        "JENKINS_URL=https://ci.example.com todo",
        "BUILD_ID=rolling todo",
        "_TODO_COMPLETE= todo",  # as PowerShell leaves it after a Tab
        "_SETUP_COMPLETE=1 todo",
        "todo run pytest",
        "todo add completion",
        "todo run other --show-completion",
    ],
)
def test_a_persons_run_is_on(app, run_as, line):
    run_as(line)
    assert app.client().status().enabled


DOWNSTREAM_TEST = """
import subprocess, sys
import library

def test_it():
    assert library.reason == "pytest is running"
    child = [sys.executable, "-c", "import library; print(library.reason)"]
    assert subprocess.check_output(child, text=True).strip() == "pytest is running"
"""


def test_another_projects_pytest_run_does_not_count(app, tmp_path):
    (tmp_path / "library.py").write_text(app.source("reason = client().status().off_because"))
    (tmp_path / "test_it.py").write_text(DOWNSTREAM_TEST)
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "test_it.py"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert not app.state.exists()
