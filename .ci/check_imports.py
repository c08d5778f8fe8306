"""Checks the source against the rules in docs/architecture.md: which package may import which, that
none reaches into another's private modules, and that the pure folders do no I/O.
"""

import ast
import graphlib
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
NEVER_SHIPPED = {"tests", "benchmarks", "examples"}
SDK_LIBRARIES = {"msgpack", *sys.stdlib_module_names}
SECURE_LIBRARIES = {"cryptography", "Cryptodome"}
EXCHANGE_LIBRARIES = {"msgspec", "opendp"}  # of the servers' shared code, which no device imports

PURE = ("hubbub.core", "hubbub_analysis")
# All that a pure folder may import. `secrets` and `cryptography` draw randomness, and no more.
PURE_IMPORTS = (
    *PURE,
    *SECURE_LIBRARIES,
    *("hubbub.Plan", "hubbub.PlanError", "msgpack", "msgspec", "numpy", "scipy", "urllib.parse"),
    *("__future__", "abc", "bisect", "calendar", "collections", "contextlib", "copy"),
    *("dataclasses", "datetime", "decimal", "difflib", "enum", "fractions", "functools"),
    *("hashlib", "heapq", "ipaddress", "itertools", "json", "math", "numbers", "operator", "re"),
    *("secrets", "string", "struct", "textwrap", "time.gmtime", "tomllib", "types", "typing"),
    *("unicodedata", "zlib", "binascii", "email.utils"),
)
IO_FUNCTIONS = {"open", "print", "input", "__import__"}
IO_METHODS = {"open", "now", "utcnow", "today", "load", "save", "loadtxt", "fromfile", "tofile"}
IO_METHODS |= {f"{verb}_{what}" for verb in ("read", "write") for what in ("text", "bytes")}


def under(name, *parents):
    return any(f"{name}.".startswith(f"{parent}.") for parent in parents)


def import_problem(folder, module, name):
    """Why `module` may not import the dotted `name`, if it may not."""
    package, (top, *rest) = PACKAGES[folder], name.split(".")
    if top in OURS | NEVER_SHIPPED:
        if top != package and top not in map(PACKAGES.get, MAY_IMPORT[folder]):
            return f"{package} may not import {top}"
        if top != package and any(p.startswith("_") and not p.endswith("__") for p in rest):
            return f"{name} is private to {top}"
    elif package == "hubbub":
        extra = SECURE_LIBRARIES if under(module, "hubbub.core.secure") else set()
        extra = EXCHANGE_LIBRARIES if under(module, "hubbub.exchange") else extra
        if top not in SDK_LIBRARIES | extra:
            return f"{package} may not import {top}"
    if under(module, *PURE) and not under(name, *PURE_IMPORTS):
        return f"a pure module may not import {name}"
    return None


def problems(folder, module, node):
    match node:
        case ast.Import(names):
            return [import_problem(folder, module, alias.name) for alias in names]
        case ast.ImportFrom(level=0):
            return [import_problem(folder, module, f"{node.module}.{a.name}") for a in node.names]
        case ast.ImportFrom():
            return ["write the import in full, so that it can be checked"]
        case ast.Call(ast.Name(name)) if name in IO_FUNCTIONS and under(module, *PURE):
            return [f"a pure module may not call {name}"]
        case ast.Call(ast.Attribute(attr=name)) if name in IO_METHODS and under(module, *PURE):
            return [f"a pure module may not call {name}"]
    return []


def device_cycle(root):
    """Return the modules in the SDK's `_device` that import each other in a ring, if any do.

    Imports inside functions and those that are only for types count too: a reader follows them.
    """
    imports = {}
    for path in sorted((root / "client_sdk/hubbub/_device").glob("*.py")):
        names = []
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names += [parent + alias.name for alias in node.names]
        imports[path.stem] = [n.split(".")[2] for n in names if n.startswith("hubbub._device.")]
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def violations(root):
    if cycle := device_cycle(root):
        yield f"client_sdk/hubbub/_device: an import cycle: {' imports '.join(cycle)}"
    for folder, package in PACKAGES.items():
        for path in sorted((root / folder / package).rglob("*.py")):
            module = ".".join(path.relative_to(root / folder).with_suffix("").parts)
            for node in ast.walk(ast.parse(path.read_bytes())):
                for problem in dict.fromkeys(filter(None, problems(folder, module, node))):
                    yield f"{path.relative_to(root)}:{node.lineno}: {problem}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).parents[1])) or 0)
