"""Reading a command line runs none of the app's code, and stops where only that code could tell."""

import argparse

import click
import pytest

from hubbub.usage import items_of, used


@pytest.fixture
def trap():
    """A function for the app's hooks, which fails the test if it is called once it is `armed`."""
    calls = []

    def trap(*arguments, **options):
        calls.append(arguments)

    def watching(base):
        """A subclass on which every method call and attribute access goes through the app."""

        def look_up(self, name):
            if trap.armed:
                trap(name)
            return base.__getattribute__(self, name)

        return type(base.__name__, (base,), {"__getattribute__": look_up})

    trap.armed, trap.watching = False, watching
    yield trap
    assert calls == []


def test_nothing_of_a_click_app_runs(trap):
    option = trap.watching(click.Option)(["--app"], type=trap, callback=trap, default=trap)
    routes = trap.watching(click.Command)("routes", params=[option], callback=trap)
    group = type("Lazy", (click.Group,), {"list_commands": trap, "get_command": trap})
    settings = {"token_normalize_func": trap}
    cli = trap.watching(group)(commands=[routes], params=[option], context_settings=settings)
    cli.context_class, cli.commands["proxy"] = trap, trap.watching(object)()
    trap.armed = True
    assert used(cli, ["--app", "x", "routes", "--app=y"]) == ["--app", "routes", "routes --app"]
    assert used(cli, ["proxy", "--app=y"]) == ["proxy"]
    assert used(cli, ["loaded-on-demand", "routes"]) == []
    assert {"routes --app", "proxy"} <= set(items_of(cli))


def test_nothing_of_an_argparse_app_runs(trap):
    parser = trap.watching(argparse.ArgumentParser)(fromfile_prefix_chars="@")
    action = trap.watching(type("Acts", (argparse.Action,), {"__call__": trap}))
    parser.add_argument("--file", type=trap, action=action, default="text")
    parser.add_subparsers().add_parser("add").add_argument("task", type=trap)
    parser.error = parser.convert_arg_line_to_args = trap
    trap.armed = True
    assert used(parser, ["--file", "x", "add", "y"]) == ["--file", "add"]
    assert used(parser, ["--file"]) == used(parser, [f"@{__file__}"]) == []
    assert "add --help" in items_of(parser)


@pytest.mark.parametrize("computed", ["params", "commands"])
def test_a_property_is_not_called(trap, computed):
    cli = click.Group(commands=[click.Command("add")])
    cli.__class__ = type("Lazy", (click.Group,), {computed: property(trap)})
    assert used(cli, ["add"]) == []


def test_a_collection_has_the_commands_of_its_sources():
    cli = click.CommandCollection(sources=[click.Group(commands=[click.Command("add")])])
    assert used(cli, ["add", "--help"]) == ["add", "add --help"]


def test_reading_stops_at_an_option_that_takes_its_own_words(trap):
    tags = type("EatsAll", (click.Option,), {"add_to_parser": trap})(["--tags"])
    cli = click.Group(commands=[click.Command("rm")], params=[tags])
    assert used(cli, ["--tags", "a", "rm"]) == ["--tags"]


def test_a_command_that_rewrites_its_words_is_read_up_to_its_first_argument(trap):
    rewrites = type("Rewrites", (), {"parse_args": trap})
    command, group = (type("App", (rewrites, base), {}) for base in (click.Command, click.Group))
    flags = [click.Option([flag], is_flag=True) for flag in ("-q", "-v")]
    run = command("run", params=[*flags, click.Argument(["program"], nargs=-1)])
    assert used(group(commands=[run]), ["run", "-v", "pytest", "-q"]) == ["run", "run -v"]
    with_host = group(commands=[run], params=[click.Argument(["host"])])
    assert (used(with_host, ["run", "run"]), items_of(with_host)) == ([], ["--help"])


def test_an_argparse_parser_with_rules_of_its_own_is_not_read(trap):
    parser = type("Own", (argparse.ArgumentParser,), {"_parse_optional": trap})()
    assert used(parser, ["--help"]) == []


def test_a_subparser_that_is_filled_on_demand_gives_only_its_name(trap):
    parser = argparse.ArgumentParser()
    lazy = type("Lazy", (argparse._SubParsersAction,), {"__call__": trap})
    parser.add_subparsers(action=lazy).add_parser("run")
    assert used(parser, ["run", "pytest", "--help"]) == ["run"]
