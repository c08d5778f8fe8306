"""`used` against what argparse and Click really parse, on generated parsers and command lines.

Values and commands are drawn from the same few words, so that they are easy to mistake for each
other. No line may give an item that the library did not take as one. A line that the library
accepts whole must give every item that it took.
"""

import argparse
import contextlib
import io
import random

import click
import pytest

from hubbub.usage import items_of, used

NAMES = ["add", "rm", "show"]
SPELLINGS = [
    ["-v", "--verbose"],
    ["--version"],
    ["-q"],
    ["-t", "--tag"],
    ["--tags"],
    ["-n", "-name"],
    ["+w"],
    ["-1"],
]
ODD_WORDS = [
    "--",
    "-",
    "",
    "-5",
    "x",
    "a b",
    "-q x",
    "--ver",
    "--verb",
    "--what",
    "-z",
    "-zv",
    "-V",
]
ODD_WORDS += ["-vq", "-qt", "-tadd", "-t-v", "-vt=rm", "--tag=add", "--tag=-v", "--tags=", "-nam"]
ODD_WORDS += ["--help", "-h", "--color", "--no-color", "alias", "ADD"]
SEEDS, PARSERS, LINES = range(2), 60, 25


def some(rng, things, most):
    return rng.sample(things, rng.randint(0, most))


def a_line(rng):
    kinds = [NAMES, [word for spellings in SPELLINGS for word in spellings], ODD_WORDS]
    return [rng.choice(rng.choices(kinds, [6, 3, 2])[0]) for _ in range(rng.randint(0, 6))]


def name_of(spellings):
    return next((each for each in spellings if each.startswith("--")), spellings[0])


class Argparse:
    """A generated parser. `parse` gives the items it took, and whether the line was in order."""

    def __init__(self, rng):
        self.rng = rng
        self.parser = self.fill(self.parser_class()(**self.settings()), ())

    def settings(self):
        prefixes = self.rng.choice(["-", "-+"])
        return {"prefix_chars": prefixes, "allow_abbrev": self.rng.random() < 0.7}

    def parser_class(oracle):
        class Watched(argparse.ArgumentParser):
            def parse_known_args(self, args, namespace=None):
                oracle.taken.update([" ".join(self.path)] if self.path else [])
                # The parser above goes on after a failure here, to show what else it takes.
                with contextlib.suppress(SystemExit):
                    namespace, unknown = super().parse_known_args(args, namespace)
                    oracle.is_whole &= not unknown
                    return namespace, unknown
                oracle.is_whole = False
                return argparse.Namespace(), []

            def error(self, message):
                raise SystemExit

            def print_help(self):
                oracle.taken.add(" ".join((*self.path, "--help")))

        return Watched

    def fill(self, parser, path):
        rng, parser.path = self.rng, path

        def watched(action_class):
            def note(action, parser, namespace, values, spelling=None):
                name = spelling if "color" in spelling else name_of(action.option_strings)
                self.taken.add(" ".join((*path, name)))

            return type("Watched", (action_class,), {"__call__": note})

        for spellings in some(rng, SPELLINGS, 7):
            if spellings[0][0] in parser.prefix_chars:
                nargs = rng.choice([0, 0, 0, 0, None, None, 2, "?", "*", "+", argparse.REMAINDER])
                parser.add_argument(*spellings, nargs=nargs, action=watched(argparse.Action))
        if rng.random() < 0.3:
            parser.add_argument("--color", action=watched(argparse.BooleanOptionalAction))
        for _ in range(rng.choice([0, 0, 1, 2])):
            parser.add_argument("value", nargs=rng.choice([None, 2, "?", "*", "+", "..."]))
        if rng.random() < (0.9, 0.4, 0)[len(path)]:
            commands = parser.add_subparsers()
            for name in some(rng, NAMES, 1) or NAMES:
                aliases = ["alias"] * (name == "rm")
                self.fill(
                    commands.add_parser(name, aliases=aliases, **self.settings()), (*path, name)
                )
            if rng.random() < 0.1:
                parser.add_argument("last")
        return parser

    def parse(self, line):
        self.taken, self.is_whole = set(), True
        self.parser.parse_known_args(line)
        return self.taken, self.is_whole


class Click:
    """The same for Click. A line is not whole if it has a word that Hubbub is right to doubt."""

    def __init__(self, rng):
        self.rng = rng
        self.doubted = {"-t-v", "--tag=-v"}  # Click may read these values as options
        self.parser = self.command((), in_chain=False)

    def command(self, path, in_chain):
        rng = self.rng
        kinds = [{"is_flag": True}] * 3 + [{"count": True}, {}, {"nargs": 2}, {"multiple": True}]
        kinds.append({"is_flag": False, "flag_value": "x"})
        params = [
            click.Option([*spellings, f"option{index}"], **rng.choice(kinds))
            for index, spellings in enumerate(some(rng, SPELLINGS, 7))
        ]
        params += [click.Option(["--color/--no-color"])] * (rng.random() < 0.3)
        is_group = not in_chain and rng.random() < (0.9, 0.4, 0)[len(path)]
        is_chain = is_group and rng.random() < 0.25
        for index, nargs in enumerate(some(rng, [1, 1, 2, -1], rng.choice([0, 1, 2]))):
            required = is_chain or rng.random() < 0.5
            params.append(click.Argument([f"value{index}"], nargs=nargs, required=required))
        settings = {
            "allow_interspersed_args": rng.choice([None, None, True, False]),
            "ignore_unknown_options": rng.random() < 0.15,
            "allow_extra_args": is_group or rng.random() < 0.5,
            "help_option_names": rng.choice([None, None, ["-h", "--help"]]),
            "token_normalize_func": str.lower if rng.random() < 0.05 else None,
        }
        options = {"name": path[-1] if path else "app", "params": params}
        if is_group:
            commands = {name: self.command((*path, name), is_chain) for name in NAMES}
            commands["alias"] = commands["rm"]
            options |= {"commands": commands, "chain": is_chain, "invoke_without_command": True}
        command = (click.Group if is_group else click.Command)(context_settings=settings, **options)
        command.path = path
        return command

    def parse(self, line):
        taken, contexts, is_whole = set(), [], not self.doubted & set(line)
        parse_args, process = click.Command.parse_args, click.parser._Option.process

        def watch_command(command, context, args):
            nonlocal is_whole
            # Click parses again when it finds no command, to word the error or show the help.
            is_whole &= context not in contexts
            contexts.append(context)
            taken.update([" ".join(command.path)] if command.path else [])
            if context.ignore_unknown_options or context.token_normalize_func:
                known = {word for each in command.get_params(context) for word in each.opts}
                is_whole &= set(args) <= {*known, *NAMES}
            return parse_args(command, context, args)

        def watch_option(option, value, state):
            is_off = option._long_opts == ["--no-color"]
            name = name_of(option.obj.secondary_opts if is_off else option.obj.opts)
            taken.add(" ".join((*contexts[-1].command.path, name)))
            process(option, value, state)

        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()):
            patch.setattr(click.Command, "parse_args", watch_command)
            patch.setattr(click.parser._Option, "process", watch_option)
            try:
                self.parser.main(list(line), "app", standalone_mode=False)
            except click.UsageError:
                is_whole = False
        return taken, is_whole


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("library", [Argparse, Click])
def test_the_items_are_those_that_the_library_takes(library, seed):
    rng, telling_lines = random.Random(seed), 0
    for _ in range(PARSERS):
        app = library(rng)
        listed = set(items_of(app.parser))
        for line in (a_line(rng) for _ in range(LINES)):
            items = set(used(app.parser, line))
            taken, is_whole = app.parse(line)
            assert items <= taken & listed, line
            if is_whole:
                assert items == taken, line
                telling_lines += bool(items)
    assert telling_lines > 50
