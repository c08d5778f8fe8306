"""The commands and flags of an argparse parser, a Click command or a Typer app, as a set's items.

An item is a command, as in "remote add", or a command's flag, as in "add --urgent". Three rules
hold for every library:

- An item's text comes from the parser, and a word that the parser takes as a value names no item.
- None of the app's code runs. Only what the parser has stored is read. (A Typer app must be built
  first; see `_typer`.)
- Where that leaves the meaning of a word in doubt, reading stops.

To support another library, write a `Command` for it and add that to `_READERS`.
"""

from __future__ import annotations

from hubbub.usage._argparse import ArgparseCommand
from hubbub.usage._click import ClickCommand
from hubbub.usage._command import Command
from hubbub.usage._typer import TyperCommand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

__all__ = ["is_flag", "is_parser", "items_of", "used"]

_READERS = (ArgparseCommand, ClickCommand, TyperCommand)
_MAX_DEPTH = 8  # a group may hold itself


def items_of(parser: object) -> list[str]:
    """List every item that `used` can give for this parser."""
    return list(dict.fromkeys(_items(_top_command(parser))))


def used(parser: object, argv: Sequence[str]) -> list[str]:
    """List the items that the command line `argv` names, without the program's own name."""
    command = _top_command(parser)
    if isinstance(argv, str):
        raise ValueError("argv must be a list of words, not one string")
    words = list(argv)
    items: list[str] = []
    while True:
        flags, following, words = command.read(words)
        items += map(command.item, flags)
        if following is None or len(following.path) > _MAX_DEPTH:
            return list(dict.fromkeys(items))
        command = following
        items.append(command.item())


def is_parser(thing: object) -> bool:
    """Tell whether `thing` is a parser that this package reads."""
    return any(reader.accepts(thing) for reader in _READERS)


def is_flag(item: str) -> bool:
    """Tell whether an item is a flag, and not a command."""
    return item.rpartition(" ")[2].startswith(("-", "+", "/"))


def _items(command: Command) -> Iterator[str]:
    yield from map(command.item, command.flags())
    for subcommand in command.subcommands() if len(command.path) < _MAX_DEPTH else ():
        yield subcommand.item()
        yield from _items(subcommand)


def _top_command(parser: object) -> Command:
    for reader in _READERS:
        if reader.accepts(parser):
            return reader(parser)
    needed = "a Typer app, an argparse parser or a Click command is needed"
    raise ValueError(f"{needed}, not this {type(parser).__name__}")
