"""`hubbub backup`, `restore` and `delete`."""

import asyncio
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from hubbub.core.periods import DAY
from hubbub_aggregator import _deleting
from hubbub_cli._main import hubbub
from hubbub_store._open import opened
from tests.support.stores import fill, uploads


def run(line, status=0, answer=""):
    result = CliRunner().invoke(hubbub, line.split(), input=answer, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    async def make():
        today = int(time.time()) // DAY * DAY
        async with opened("hubbub.db") as store:
            await fill(store, uploads(30, periods=[today]) + uploads(12, periods=[today - 9 * DAY]))

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HUBBUB_STORE", raising=False)
    asyncio.run(make())


def test_back_up_and_restore():
    assert run("backup b.gz") == "Backed up 42 uploads and 1 plan of notes to b.gz.\n"
    assert run("restore b.gz --store new.db") == "Restored 42 uploads and 1 plan of notes.\n"
    assert "in use" in run("restore b.gz", 1)


def test_a_backup_replaces_only_a_backup_and_only_when_told():
    run("backup b.gz")
    assert "add --overwrite" in run("backup b.gz", 1)
    run("backup b.gz --overwrite")
    assert "not a backup" in run("backup hubbub.db --overwrite", 1)
    assert "no such store" in run("backup c.gz --store typo.db", 1)
    assert "folder exists" in run("backup missing/c.gz", 1)
    assert sorted(path.name for path in Path().iterdir()) == ["b.gz", "hubbub.db"]


def test_a_bad_backup_makes_no_store():
    run("backup b.gz")
    Path("b.gz").write_bytes(Path("b.gz").read_bytes()[:-20])
    assert "cut short" in run("restore b.gz --store new.db", 1)
    assert "No such file" in run("restore none.gz --store new.db", 1)
    assert not Path("new.db").exists()


def test_delete_asks_first(monkeypatch):
    monkeypatch.setattr(_deleting, "COLLECTORS_NOTICE", 0)
    assert "Say what to delete" in run("delete", 2)
    assert "Known: notes" in run("delete --app mail", 1)
    assert "Nothing to delete" in run("delete --older-than 20")
    assert "Delete 12 uploads of notes" in run("delete --older-than 5", 1, "n\n")
    assert "Aborted" in run("delete --app notes", 1)
    assert "Deleted 12 uploads of notes" in run("delete --older-than 5", 0, "y\n")
    assert "with its plans and 30 uploads" in run("delete --app notes --yes")
    assert "0 uploads and 0 plans" in run("backup b.gz")
