"""Which commands and flags a command line names, in argparse and in Click."""

import argparse
import shlex

import click
import pytest

from hubbub.usage import items_of, used


def with_argparse():
    parser = argparse.ArgumentParser()
    parser.add_argument("-v", "--verbose", action="count")
    parser.add_argument("-c", "--config")
    commands = parser.add_subparsers()
    add = commands.add_parser("add", aliases=["a"])
    add.add_argument("task")
    add.add_argument("-u", "--urgent", action="store_true")
    add.add_argument("--color", action=argparse.BooleanOptionalAction)
    add.add_argument("--at", nargs=2)
    commands.add_parser("remote").add_subparsers().add_parser("add")
    return parser


def with_click():
    add = click.Command(
        "add",
        params=[
            click.Argument(["task"]),
            click.Option(["-u", "--urgent"], is_flag=True),
            click.Option(["--color/--no-color"]),
            click.Option(["--at"], nargs=2),
        ],
    )
    return click.Group(
        commands={"add": add, "a": add, "remote": click.Group("remote", [click.Command("add")])},
        params=[click.Option(["-v", "--verbose"], count=True), click.Option(["-c", "--config"])],
    )


@pytest.fixture(params=[with_argparse, with_click])
def parser(request):
    return request.param()


def test_the_items(parser):
    assert set(items_of(parser)) == {
        *("--help", "--verbose", "--config", "add", "remote", "remote add"),
        *("add --help", "add --urgent", "add --color", "add --no-color", "add --at"),
        *("remote --help", "remote add --help"),
    }


@pytest.mark.parametrize(
    ("line", "items"),
    [
        ("", []),
        ("add secret -u", ["add", "add --urgent"]),
        ("a remote --no-color", ["add", "add --no-color"]),
        ("-vvc add remote add", ["--verbose", "--config", "remote", "remote add"]),
        ("-cv add x", ["--config", "add"]),
        ("--config=remote add x", ["--config", "add"]),
        ("add --at 1 -2 x", ["add", "add --at"]),
        ("add -- --urgent", ["add"]),
        ("secret --password=hunter2 - ''", []),
    ],
)
def test_a_line_gives_names_and_no_values(parser, line, items):
    assert used(parser, shlex.split(line)) == items


def test_only_argparse_takes_an_abbreviation():
    assert used(with_argparse(), ["--verb"]) == ["--verbose"]
    assert used(with_click(), ["--verb"]) == []


def test_a_command_that_is_made_up_for_any_word_is_a_value():
    class Hosts(click.Group):
        def get_command(self, context, name):
            return click.Command(name)

    assert used(Hosts(), ["secret.example"]) == []


def test_anything_else_is_refused():
    with pytest.raises(ValueError, match="not this function"):
        items_of(with_click)


def test_one_string_is_no_command_line(parser):
    with pytest.raises(ValueError, match="list of words"):
        used(parser, "add x")


def with_greedy_arguments():
    parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
    parser.add_argument("--tags", nargs="*")
    parser.add_argument("-v", "--verbose", action="store_true")
    commands = parser.add_subparsers()
    commands.add_parser("add"), commands.add_parser("rm")
    run = commands.add_parser("run")
    run.add_argument("-q", "--quiet", action="store_true")
    run.add_argument("program", nargs=argparse.REMAINDER)
    project = commands.add_parser("project")
    project.add_argument("name")
    actions = project.add_subparsers()
    actions.add_parser("delete"), actions.add_parser("show")
    return parser


@pytest.mark.parametrize(
    ("line", "items"),
    [
        ("run pytest -q", ["run"]),
        ("run -q pytest", ["run", "run --quiet"]),
        ("--tags rm -v add", ["--tags", "--verbose", "add"]),
        ("project delete show", ["project", "project show"]),
        ("--unknown rm", []),
        ("--help rm", ["--help"]),
        ("@more rm", []),
    ],
)
def test_a_value_that_is_spelled_like_an_item_is_still_a_value(line, items):
    assert used(with_greedy_arguments(), line.split()) == items
