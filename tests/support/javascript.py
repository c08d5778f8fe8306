"""The JavaScript SDK, bundled from its source."""

import subprocess
from pathlib import Path

from tests.support.programs import require

PACKAGE = Path(__file__).parents[2] / "client_sdk/js"


def bundle(folder):
    """Write the package's `dist` and its tests' `build` into `folder`, and return that."""
    require(str(PACKAGE / "node_modules/.bin/esbuild"))  # `make test` installs it
    subprocess.run([require("node"), PACKAGE / "build.js", folder], check=True)
    (folder / "package.json").write_text('{"type": "module"}')
    return folder
