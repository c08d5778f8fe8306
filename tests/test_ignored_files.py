"""Secrets and stores that people make in a clone reach neither a commit nor an image."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.partners import Partner
from tests.support.programs import require

ROOT = Path(__file__).parents[1]
# What the docs and the files in deploy/ have people create, besides a partner's folder.
PRIVATE = [".env", "hubbub.db", "hubbub.db-wal", "hubbub.db-shm", "partner.db-wal", "today.gz"]
FOLDERS = [".", "deploy", "deploy/partner", "examples/notes"]


@pytest.fixture
def ignored(tmp_path):
    """A function that returns those of some paths that our .gitignore matches."""
    git, clone = require("git"), tmp_path / "clone"
    subprocess.run([git, "init", "--quiet", clone], check=True)
    shutil.copy(ROOT / ".gitignore", clone)

    def check(paths):
        command = [git, "-c", "core.excludesFile=", "check-ignore", *paths]
        done = subprocess.run(command, cwd=clone, capture_output=True, text=True)
        assert not done.stderr
        return done.stdout.splitlines()

    return check


async def test_git_ignores_secrets_and_stores_in_any_folder(ignored, tmp_path):
    partner = await Partner.create(tmp_path / "partner")
    names = {path.name for path in partner.folder.iterdir()} - {"partner.json"}  # which is public
    assert "pairing.json" in names
    paths = [str(Path(folder, name)) for folder in FOLDERS for name in [*names, *PRIVATE]]
    assert ignored(paths) == paths


def test_git_keeps_the_samples_of_released_formats(ignored):
    samples = [str(path.relative_to(ROOT)) for path in ROOT.glob("tests/formats/[0-9]*/**/*.*")]
    assert "tests/formats/2/servers/partner/pairing.json" in samples
    assert ignored(samples) == []


def test_docker_is_sent_only_what_the_wheel_is_built_from():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = ["pyproject.toml", "README.md", *wheel["packages"], *wheel["force-include"]]
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    first, *rest = (line for line in lines if line and not line.startswith("#"))
    assert first == "*"
    assert {line[1:] for line in rest if line.startswith("!")} == set(needed)
