"""The first release, taken from git's history, as a baseline."""

import subprocess
import sys
from pathlib import Path

COMMIT = "3e2bec0"
_FOLDERS = ("client_sdk", "store", "collector", "aggregator", "dashboards", "cli")


def first_release_python(folder, code):
    """Unpacks it into `folder`, and returns the command that runs `code` with it."""
    folder.mkdir(exist_ok=True)
    root = Path(__file__).parents[1]
    archive = subprocess.check_output(["git", "archive", COMMIT, *_FOLDERS], cwd=root)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    paths = [str(folder / name) for name in _FOLDERS]
    return [sys.executable, "-c", f"import sys; sys.path[:0] = {paths}; {code}"]


def first_release_command(folder):
    """Its `hubbub`, to which arguments can be added."""
    return first_release_python(folder, "from hubbub_cli._entry import main; main()")
