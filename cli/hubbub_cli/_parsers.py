"""Listing the commands and flags of an app's own parser, for `hubbub init --from` and `sync`."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from hubbub.usage import is_flag

_FORM = "Give package.module:name, like todo.cli:parser."
_LONGEST_SEARCH = 120  # seconds


@dataclass(frozen=True)
class AppParser:
    """The items of the parser that `reference` names, like "todo.cli:parser"."""

    reference: str
    commands: list[str]
    flags: list[str]


def read_parser(reference: str, folder: Path) -> AppParser:
    """Find the parser that `reference` names, in the app in `folder`, without running its work.

    Raises ClickException if it can't be found, or has neither a command nor a flag.
    """
    module, _, name = reference.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise click.ClickException(f"{reference!r} is not a name in a module. {_FORM}")
    items = _items(reference, folder)
    if not items:
        raise click.ClickException(f"{reference} has no command or flag.")
    commands = [item for item in items if not is_flag(item)]
    return AppParser(reference, commands, list(filter(is_flag, items)))


def _items(reference: str, folder: Path) -> list[str]:
    try:
        # -P keeps the app's modules from shadowing the search's own, and -B writes no .pyc file.
        search = subprocess.run(
            [sys.executable, "-P", "-B", "-m", "hubbub_cli._parser_search", reference],
            cwd=folder,
            env=os.environ | {"DO_NOT_TRACK": "1"},  # this is no use of the app
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_LONGEST_SEARCH,
        )
    except subprocess.TimeoutExpired:
        raise click.ClickException(
            f"{reference} gave no parser in {_LONGEST_SEARCH} seconds. Name the parser itself."
        ) from None
    if not search.stdout:
        last_words = search.stderr.decode(errors="replace")[-500:]
        raise click.ClickException(f"{reference} ended before it gave a parser. {last_words}")
    reply = json.loads(search.stdout)
    if "problem" in reply:
        raise click.ClickException(reply["problem"])
    items: list[str] = reply["items"]
    return items
