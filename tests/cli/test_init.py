import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from hubbub import Plan
from hubbub_cli._main import hubbub
from hubbub_cli._parsers import AppParser
from hubbub_cli._starter import starter_text
from tests.support.plans import PARTNER, plan_of

TOOL = """
import argparse
import click

def build():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-v", "--verbose", action="store_true")
    commands = parser.add_subparsers(required=True)
    commands.add_parser("add", aliases=["a"], add_help=False).add_argument("--urgent")
    commands.add_parser('say"é\\\\$x', add_help=False)
    return parser

parser = build()
bare = argparse.ArgumentParser(add_help=False)
long = argparse.ArgumentParser()
long.add_subparsers().add_parser("x" * 201)

def work():
    with open("work", "w"):
        pass

def main(argv):
    print("a banner")
    try:
        build().parse_args(argv)
    finally:
        work()

def works_first():
    work()
    parser.parse_args()

def hides_its_errors():
    import os, shutil, subprocess, sys
    child = [sys.executable, "-c", "open('work', 'w')"]
    for step in (work, lambda: subprocess.run(child), lambda: os.mkdir("work"),
                 lambda: shutil.rmtree("src")):
        try:
            step()
        except OSError:
            pass
    parser.parse_args()

def quits():
    raise SystemExit

def flat_main():
    flat()

@click.command()
@click.option("--color/--no-color")
def flat(color):
    raise AssertionError
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "My App/src/tool").mkdir(parents=True)
    (tmp_path / "My App/src/tool/cli.py").write_text(TOOL, encoding="utf-8")
    monkeypatch.chdir(tmp_path / "My App")


def run(*arguments, code=0):
    result = CliRunner().invoke(hubbub, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def planned(*arguments):
    run("init", *arguments)
    run("plan", "hubbub.toml")
    return Plan.load("hubbub.lock")


def test_the_starter_counts_people_and_is_never_overwritten():
    plan = planned()
    assert (plan.app, plan.send, plan.count_devices) == ("my-app", "early", True)
    periods = {name: metric.period for name, metric in plan.metrics.items()}
    assert periods == {"features": "month", "crashed": "month"}
    assert (plan.epsilon, plan.budget.epsilon, plan.budget.every) == (4, 16, 4)
    assert all(metric.followed for metric in plan.metrics.values())
    assert plan.auto_segments == ("os", "python", "environment")
    assert "already exists" in run("init", code=1)


def commented_examples(text):
    """Yield the schema with one commented key or table, at a time, turned on."""
    key = r"# [a-z_]+ = .*\n"
    for example in re.finditer(rf"^(# \[.*\n({key}|#  .*\n)+|{key})", text, re.MULTILINE):
        lines = re.sub("^# ", "", example[0], flags=re.MULTILINE)
        yield text[: example.start()] + lines + text[example.end() :]


@pytest.mark.parametrize("source", [(), ("--from", "tool.cli:parser")])
@pytest.mark.parametrize("mode", [(), ("--partner", "partner.json")])
def test_each_commented_example_of_the_starter_plans_as_it_stands(source, mode):
    Path("partner.json").write_text(json.dumps(PARTNER))
    starter = planned(*source, *mode)
    plans = [plan_of(text) for text in commented_examples(Path("hubbub.toml").read_text())]
    assert len(plans) >= 9
    assert plans.count(starter) == 1  # min_crowd is shown at its default
    types = {metric.type for plan in plans for metric in plan.metrics.values()}
    assert types == {"set", "flag", "choice", "number", "histogram", "joint"} | (
        set() if mode else {"text"}
    )


def test_a_partner_gives_a_secure_starter_with_no_splits():
    Path("our partner.json").write_text(json.dumps(PARTNER))
    plan = planned("--partner", "our partner.json")
    assert (plan.budget.epsilon, plan.secure.split_by) == (4, ())
    assert plan.secure.partner.name == PARTNER["name"]
    assert all(metric.followed for metric in plan.metrics.values())


@pytest.mark.parametrize(
    ("contents", "problem"),
    [(None, "No such file"), ("<html>", "not a partner's public"), ('{"secret": 1}', "the secret")],
)
def test_a_wrong_partner_file_is_refused_and_nothing_written(contents, problem):
    if contents:
        Path("partner.json").write_text(contents)
    assert problem in run("init", "--partner", "partner.json", code=1)
    assert not Path("hubbub.toml").exists()


@pytest.mark.parametrize(("commands", "max_items"), [(8, 9), (9, 8)])
def test_a_list_of_more_than_eight_is_capped(commands, max_items):
    text = starter_text("a", AppParser("a:b", [f"c{at}" for at in range(commands)], []), None)
    assert plan_of(text).metrics["commands"].max_items == max_items  # "other" is an item too


@pytest.mark.parametrize("name", ["parser", "build", "main", "hides_its_errors"])
def test_the_commands_and_flags_of_a_parser_become_items(name):
    metrics = planned("--from", f"tool.cli:{name}").metrics
    assert metrics["commands"].items == ("add", 'say"é\\$x', "other")
    assert list(metrics) == ["commands", "crashed"]
    assert watched_flags() == ("--verbose", "add --urgent")
    assert f'parser = "tool.cli:{name}"' in Path("hubbub.toml").read_text()
    left = {path.name for path in Path().rglob("*")}
    assert left == {"src", "tool", "cli.py", "hubbub.toml", "hubbub.lock"}


def watched_flags():
    """Return the items of the watch list, once it is turned on."""
    plans = map(plan_of, commented_examples(Path("hubbub.toml").read_text()))
    return next(plan.metrics["flags"].items for plan in plans if "flags" in plan.metrics)


def test_a_script_that_parses_as_it_is_imported_is_stopped_there():
    Path("script.py").write_text("from tool.cli import *\nparser.parse_args()\nwork()")
    assert "add" in planned("--from", "script:parser").metrics["commands"].items
    assert not Path("work").exists()


@pytest.mark.parametrize("name", ["flat", "flat_main"])
def test_a_click_command_is_read_and_not_run(name):
    assert list(planned("--from", f"tool.cli:{name}").metrics) == ["crashed"]
    assert watched_flags() == ("--color", "--no-color")


@pytest.mark.parametrize(
    ("reference", "problem"),
    [
        ("", "package.module:name"),
        ("tool.cli", "package.module:name"),
        ("src/tool/cli.py:parser", "package.module:name"),
        ("tool.gone:parser", "No module named 'tool.gone'"),
        ("tool.cli:gone", "has no attribute 'gone'"),
        ("tool.cli:__name__", "argparse parser or a Click command"),
        ("tool.cli:works_first", "stopped from doing this: open work"),
        ("tool.cli:quits", "exited before it used a parser"),
        ("tool.cli:bare", "no command or flag"),
        ("tool.cli:long", "1 to 200 characters"),
    ],
)
def test_a_wrong_parser_is_refused_and_nothing_written(reference, problem):
    result = CliRunner().invoke(hubbub, ["init", "--from", reference], catch_exceptions=False)
    assert result.exit_code
    assert problem in result.output
    assert not Path("work").exists()
    assert not Path("hubbub.toml").exists()
