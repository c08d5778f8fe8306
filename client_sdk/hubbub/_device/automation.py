"""Telling a person's run of an app from one that a build agent, pytest or a shell made."""

from __future__ import annotations

import os
import sys

# Each entry lists variables that are all set during a build, and not on a developer's machine.
BUILD_AGENTS = (
    ("CI",),
    ("TF_BUILD",),  # Azure Pipelines
    ("TEAMCITY_VERSION",),
    ("CODEBUILD_BUILD_ARN",),  # AWS CodeBuild
    ("bamboo_planKey",),
    ("GO_PIPELINE_LABEL",),  # GoCD
    ("BUILDER_OUTPUT",),  # Google Cloud Build
    ("JENKINS_URL", "BUILD_ID"),  # people set JENKINS_URL alone, for Jenkins's command-line client
    ("JENKINS_URL", "BUILD_NUMBER"),
    ("JENKINS_HOME", "BUILD_ID"),  # a Jenkins that was never told its own URL
    # These set CI too, but builds often set that to false to change what other tools do.
    ("GITHUB_ACTIONS",),
    ("GITLAB_CI",),
    ("CIRCLECI",),
    ("BUILDKITE",),
    ("TRAVIS",),
)
# Child processes inherit these. The first is set for the whole run, but only since pytest 8.2.
PYTEST_VARIABLES = ("PYTEST_VERSION", "PYTEST_CURRENT_TEST", "PYTEST_XDIST_WORKER")

_COMPLETION_FLAGS = ("--print-completion", "--show-completion")  # shtab's and Typer's
_SHELLS = ("bash", "zsh", "tcsh", "fish", "powershell")


def automation() -> str | None:
    """Return what shows that no person started this run, or None if nothing does."""
    return build_agent() or _test_run() or _shell_completion()


def build_agent() -> str | None:
    """Return what shows that this run is part of a build, or None if nothing does."""
    for variables in BUILD_AGENTS:
        if all(map(is_set, variables)):
            return f"{variables[0]} is set"
    return None


def is_set(variable: str) -> bool:
    """Tell whether an environment variable is set to anything but nothing, 0 or false."""
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false")


def _test_run() -> str | None:
    # A pytest before 8.2 has set no variable yet when it imports the code under test. That the
    # pytest module is loaded would prove nothing, since some libraries import it in ordinary use.
    folder, program = os.path.split(sys.argv[0] if sys.argv else "")
    if program == "__main__.py":
        program = os.path.basename(folder)
    is_pytest = program.removesuffix(".exe") in ("pytest", "py.test", "pytest-3")
    return "pytest is running" if is_pytest or any(map(is_set, PYTEST_VARIABLES)) else None


def _shell_completion() -> str | None:
    """Shells run an app to load its completion whenever they start, and again at each Tab."""
    if is_set("_ARGCOMPLETE") or _has_completion_variable() or _prints_completion(sys.argv[1:]):
        return "the shell is asking for completions"
    return None


def _has_completion_variable() -> bool:
    """Click sets a variable like _TODO_COMPLETE=bash_source, and Typer to complete_zsh."""
    return any(
        name.endswith("_COMPLETE") and {"source", "complete"} & {*os.getenv(name, "").split("_")}
        for name in os.environ
    )


def _prints_completion(words: list[str]) -> bool:
    """These have no variable. shtab offers a flag, or a command as in `todo completion zsh`."""
    if len(words) == 2 and words[0] in ("completion", "completions") and words[1] in _SHELLS:
        return True
    return bool(words) and words[0].partition("=")[0] in _COMPLETION_FLAGS
