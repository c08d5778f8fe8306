"""Running pure-ldp and multi-freq-ldpy, in an environment of their own."""

import json
import subprocess
import sys
import venv
from pathlib import Path

_HERE = Path(__file__).parent
_ENVIRONMENT = _HERE.parents[1] / ".venv-peers"
_PYTHON = _ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"


def _install() -> None:
    wanted, installed = _HERE / "requirements.txt", _ENVIRONMENT / "requirements.txt"
    if installed.exists() and installed.read_text() == wanted.read_text():
        return
    venv.create(_ENVIRONMENT, with_pip=True)
    subprocess.run([_PYTHON, "-m", "pip", "install", "-q", "-r", wanted], check=True)
    installed.write_text(wanted.read_text())


def run_peer(script: str, request: object) -> object:
    """Run a script of this folder. It reads JSON on stdin and prints JSON as its last line."""
    _install()
    done = subprocess.run(
        [_PYTHON, _HERE / script],
        input=json.dumps(request),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])
