"""The benchmarks need only the `bench` extra, and a missed floor fails them but a goal does not."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.table import Table, at_least, at_most

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("verdict", "passes", "printed"),
    [
        (at_most(3, floor=5, goal=3), True, "(floor: at most 5; goal: 3, met)"),
        (at_most(5, floor=5, goal=3), True, "(floor: at most 5; goal: 3, not met)"),
        (at_most(6, floor=5, goal=3), False, "(floor: at most 5; goal: 3, not met) FAILED"),
        (at_least(5, floor=3, goal=5), True, "(floor: at least 3; goal: 5, met)"),
        (at_least(3, floor=3, goal=5), True, "(floor: at least 3; goal: 5, not met)"),
        (at_least(2, floor=3, goal=5), False, "(floor: at least 3; goal: 5, not met) FAILED"),
        (at_most(float("nan"), floor=5, goal=3), False, "FAILED"),
    ],
)
def test_a_missed_floor_fails_and_a_missed_goal_is_only_printed(capsys, verdict, passes, printed):
    table = Table("Title", ["Figure"])
    table.row("first", verdicts=[verdict])
    assert capsys.readouterr().out.strip().endswith(printed)
    table.row("a later row that passes")
    assert table.met == passes


def test_a_failed_condition_fails_a_row_that_meets_its_floor():
    table = Table("Title", ["Figure"])
    table.row("first", met=False, verdicts=[at_most(1, floor=5, goal=3)])
    assert not table.met


def distributions_in(extra):
    """Return the distributions that pyproject.toml names for Hubbub with this extra."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    names = set()
    for text in [*project["dependencies"], *project["optional-dependencies"][extra]]:
        requirement = Requirement(text)
        names.add(canonicalize_name(requirement.name))
        if requirement.name == "hubbub":
            names.update(*map(distributions_in, requirement.extras))
    return names


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def outside_imports(paths):
    """Return each library that these files import, directly or through tests and examples."""
    waiting, seen, libraries = list(paths), set(), {}
    while waiting:
        if (path := waiting.pop()) in seen:
            continue
        seen.add(path)
        for name in imports_of(path):
            words = name.split(".")
            if words[0] in ("benchmarks", "tests", "examples"):
                stems = (ROOT.joinpath(*words[: at + 1]) for at in range(len(words)))
                files = (it for stem in stems for it in (f"{stem}.py", stem / "__init__.py"))
                waiting += filter(Path.exists, map(Path, files))
            elif words[0] not in sys.stdlib_module_names and not name.startswith("hubbub"):
                libraries[words[0]] = str(path.relative_to(ROOT))
    return libraries


def test_benchmarks_import_only_what_the_bench_extra_installs():
    """The source is read and not run, since the tests' environment lacks some of that extra."""
    installed, providers = distributions_in("bench"), packages_distributions()
    libraries = outside_imports(ROOT.glob("benchmarks/*.py"))
    assert libraries["redis"].startswith("tests"), "imports must be followed into tests/support"
    missing = {
        module: importer
        for module, importer in libraries.items()
        if installed.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }
    assert not missing
