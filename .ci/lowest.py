"""Prints pip constraints that hold each dependency to the lowest version that is declared."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["secure"], *extras["server"]):
    if not re.match(r"hubbub\[|[\w-]+<", requirement):  # our own extra, or only an upper bound
        name, version = re.match(r"([\w-]+)(?:\[.*])?>=([\d.]+)", requirement).groups()
        print(f"{name}=={version}")
