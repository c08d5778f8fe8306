"""Checks the import table in docs/architecture.md against the source."""

import ast
import sys
from pathlib import Path

SERVER_PACKAGES = {"hubbub_store", "hubbub_collector", "hubbub_aggregator", "hubbub_dashboards"}
OURS = {"hubbub", "hubbub_cli", *SERVER_PACKAGES}
MAY_IMPORT = {
    "client_sdk/hubbub": set(),
    "store/hubbub_store": {"hubbub"},
    "collector/hubbub_collector": {"hubbub", "hubbub_store"},
    "aggregator/hubbub_aggregator": {"hubbub", "hubbub_store"},
    "dashboards/hubbub_dashboards": {"hubbub", "hubbub_store", "hubbub_aggregator"},
    "cli/hubbub_cli": OURS,
}
SDK_LIBRARIES = {"msgpack", *sys.stdlib_module_names}
NEVER_SHIPPED = {"tests", "benchmarks", "examples"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0], node.lineno


def violations(root):
    for folder, allowed in MAY_IMPORT.items():
        package = Path(folder).name
        for path in sorted((root / folder).rglob("*.py")):
            for name, line in imports(path):
                if name in OURS | NEVER_SHIPPED:
                    permitted = name == package or name in allowed
                else:
                    permitted = package != "hubbub" or name in SDK_LIBRARIES
                if not permitted:
                    yield f"{path.relative_to(root)}:{line}: {package} may not import {name}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).parents[1])) or 0)
