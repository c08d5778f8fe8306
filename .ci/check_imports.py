"""Checks the import table in docs/architecture.md against the source."""

import ast
import sys
from pathlib import Path

MAY_IMPORT = {
    "client_sdk": (),
    "analysis": ("client_sdk",),
    "store": ("client_sdk",),
    "collector": ("client_sdk", "store"),
    "aggregator": ("client_sdk", "store", "analysis"),
    "partner": ("client_sdk", "store"),
}
# Each of these may import all that come before it.
for folder in ("dashboards", "lab", "cli"):
    MAY_IMPORT[folder] = tuple(MAY_IMPORT)
PACKAGES = {folder: f"hubbub_{folder}" for folder in MAY_IMPORT} | {"client_sdk": "hubbub"}
OURS = set(PACKAGES.values())
SDK_LIBRARIES = {"msgpack", "cryptography", "Cryptodome", *sys.stdlib_module_names}
NEVER_SHIPPED = {"tests", "benchmarks", "examples"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0], node.lineno


def violations(root):
    for folder, allowed in MAY_IMPORT.items():
        package = PACKAGES[folder]
        for path in sorted((root / folder / package).rglob("*.py")):
            for name, line in imports(path):
                if name in OURS | NEVER_SHIPPED:
                    permitted = name == package or name in map(PACKAGES.get, allowed)
                else:
                    permitted = package != "hubbub" or name in SDK_LIBRARIES
                if not permitted:
                    yield f"{path.relative_to(root)}:{line}: {package} may not import {name}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).parents[1])) or 0)
