"""What pyproject.toml asks for, and the exact versions that the Makefile installs."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def applying(lines, **environment):
    """Return the requirements among these lines whose markers hold."""
    parsed = (Requirement(line) for line in lines if not line.startswith(("#", "hubbub[")))
    return [each for each in parsed if not each.marker or each.marker.evaluate(environment)]


@pytest.mark.parametrize(
    ("platform", "machine", "has_new_wheels"),
    [
        ("darwin", "x86_64", False),
        ("win32", "x86", False),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("linux", "x86_64", True),
    ],
)
def test_cryptography_is_held_back_only_where_it_has_no_wheel(platform, machine, has_new_wheels):
    asked = applying(EXTRAS["secure"], sys_platform=platform, platform_machine=machine)
    limits = [each.specifier for each in asked if each.name == "cryptography"]
    assert all("48.0.1" in limit for limit in limits)
    assert all("49.0.0" in limit for limit in limits) == has_new_wheels


@pytest.mark.parametrize(
    ("file", "extras"),
    [
        ("constraints.txt", list(EXTRAS)),
        ("constraints-lowest.txt", ["secure", "server", "synthesize", "dev"]),
        ("constraints-sdk.txt", []),
    ],
)
def test_every_dependency_has_an_exact_version_that_fits(file, extras):
    exact = {}
    for line in applying((ROOT / ".ci" / file).read_text().splitlines()):
        [specifier] = line.specifier
        assert specifier.operator == "=="
        exact[line.name] = specifier.version
    declared = PROJECT["dependencies"] + [line for extra in extras for line in EXTRAS[extra]]
    for each in applying(declared):
        version = exact.get(canonicalize_name(each.name))
        assert version and version in each.specifier, f"{each}: run `make constraints`"
