"""`hubbub sync`."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from hubbub import Plan
from hubbub_cli._main import hubbub
from hubbub_cli._schema_editing import CommandList
from tests.support.plans import plan_of

SCHEMA = """\
# Our schema, for the café.
app   = 'tool'
parser = "tool:parser"
epsilon = 4

[metrics.commands]   # all of them
type = "set"
items = [
  "add",   # since 1.0
  "old",
  # Plug-ins:
  "lint",  # keep
]

# Watched until 2.0.
[metrics.flags]
type = "set"
items = ["add --gone", "--help"]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_tool(*commands, folder="."):
    Path(folder, "tool.py").write_text(
        "import argparse\nparser = argparse.ArgumentParser()\ncommands = parser.add_subparsers()\n"
        + "".join(f"commands.add_parser({name!r})\n" for name in commands)
    )


def run(*arguments, code=0):
    result = CliRunner().invoke(hubbub, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_plan_check_says_that_it_has_not_looked_for_new_commands():
    Path("hubbub.toml").write_text(SCHEMA)
    write_tool("add", "old", "new")
    run("plan", "hubbub.toml")
    advised = run("plan", "hubbub.toml", "--check").split("`")[1].split()
    assert "+ new" in run(*advised[1:], code=1)
    Path("hubbub.toml").write_text(SCHEMA.replace('parser = "tool:parser"', ""))
    assert "sync" not in run("plan", "hubbub.toml", "--check")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_only_the_commands_change(encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    Path("app").mkdir()
    schema = Path("app/hubbub.toml")
    schema.write_bytes(saved(SCHEMA))
    write_tool("add", "new", folder="app")
    checked = run("sync", str(schema), "--check", code=1)
    assert "+ new\n- old\n" in checked and "no flag 'add --gone'" in checked
    assert schema.read_bytes() == saved(SCHEMA)
    run("sync", str(schema))
    expected = SCHEMA.replace('  "old",\n', "").replace("# keep\n", '# keep\n  "new",\n')
    assert schema.read_bytes() == saved(expected)
    assert "is in line" in run("sync", str(schema), "--check")


def test_a_starter_takes_new_commands_and_keeps_its_comments():
    write_tool("a")
    run("init", "--from", "tool:parser")
    comments = [line for line in Path("hubbub.toml").read_text().splitlines() if "#" in line]
    write_tool(*"abc")
    run("sync")
    run("plan", "hubbub.toml")
    commands = Plan.load("hubbub.lock").metrics["commands"]
    assert commands.items == ("a", "b", "c", "other")
    lines = Path("hubbub.toml").read_text().splitlines()
    assert [line for line in lines if "#" in line] == comments


@pytest.mark.parametrize(
    "table",
    [
        '[metrics.commands]\ntype = "set"\nitems = ["a", "b", "c"]\nmax_items = 3',
        '[metrics]\ncommands = {type = "set", items = ["a", "b", "c"], max_items = 3}',
        'metrics.commands.type = "set"\nmetrics.commands.items = ["a", "b", "c"]',
    ],
)
def test_any_way_of_writing_the_set_shrinks_to_a_valid_one(table):
    edited = CommandList(f'app = "a"\nepsilon = 1\n{table}').edited(["d"], ["a", "c"])
    commands = plan_of(edited).metrics["commands"]
    assert (commands.items, commands.max_items) == (("b", "d"), 2)


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        (SCHEMA.replace('parser = "tool:parser"', ""), "names no parser"),
        (SCHEMA.replace("tool:parser", "tool:gone"), "has no attribute 'gone'"),
        (SCHEMA.replace("metrics.commands", "metrics.verbs"), "no set for them"),
        (SCHEMA + "[oops", "Correct the TOML"),
        (
            SCHEMA + '[metrics.both]\ntype = "joint"\nof = ["commands:old", "flags:--help"]',
            "has no item 'old'",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_problem_is_named_and_changes_nothing(schema, problem):
    write_tool("add", "new")
    Path("hubbub.toml").write_text(schema, encoding="utf-8")
    assert problem in run("sync", code=1)
    assert Path("hubbub.toml").read_text(encoding="utf-8") == schema
