"""The commands and flags of an argparse parser or a Click command, as the items of a set.

An item is a command, as in "remote add", or a command's flag, as in "add --urgent". Every item is
taken from the parser and none from the command line, so no value can become one.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

_MAX_DEPTH = 8  # a group may hold itself


class _Flag:
    def __init__(self, spellings: Sequence[str], values: int) -> None:
        self.name = max(spellings, key=lambda spelling: spelling.startswith("--"))
        self.spellings = spellings
        self.values = values  # how many words it always takes


class _Command:
    """What both libraries know of a command. `find` gives a subcommand's own name and parser."""

    def __init__(
        self,
        flags: Iterable[_Flag],
        names: Callable[[], Iterable[str]],
        find: Callable[[str], tuple[str, Any] | None],
        abbreviates: bool,
    ) -> None:
        self.flags = {spelling: flag for flag in flags for spelling in flag.spellings}
        self.names = names
        self.find = find
        self._abbreviates = abbreviates

    def flags_in(self, word: str) -> tuple[list[_Flag], int]:
        """The flags that a word spells, and how many of the next words are their values."""
        spelling, equals, _ = word.partition("=")
        meant = {self.flags[spelling]} if spelling in self.flags else set()
        if not meant and self._abbreviates and word.startswith("--"):
            meant = {flag for full, flag in self.flags.items() if full.startswith(spelling)}
        if len(meant) == 1:
            flag = meant.pop()
            return [flag], max(0, flag.values - len(equals))
        bundle: list[_Flag] = []
        for at, letter in enumerate(word[1:], 2):  # as in -xvf FILE
            if word[0] + letter not in self.flags:
                break
            bundle.append(self.flags[word[0] + letter])
            if bundle[-1].values:
                return bundle, bundle[-1].values - (at < len(word))
        return bundle, 0


def items_of(parser: object) -> list[str]:
    """Every item that `used` can give for this parser."""
    return list(dict.fromkeys(_items(parser, ())))


def used(parser: object, argv: Sequence[str]) -> list[str]:
    """The items that a command line names. It is only read: no action or callback runs."""
    command, values = _read(parser), 0
    path: tuple[str, ...] = ()
    items: list[str] = []
    for word in argv:
        if values:
            values -= 1
            continue
        if word == "--":
            break
        flags, values = command.flags_in(word)
        items += [" ".join((*path, flag.name)) for flag in flags]
        if not flags and (found := command.find(word)):
            path, command = (*path, found[0]), _read(found[1])
            items.append(" ".join(path))
    return list(dict.fromkeys(items))


def is_flag(item: str) -> bool:
    """Whether an item is a flag, and not a command."""
    return item.rpartition(" ")[2].startswith(("-", "+"))


def _items(parser: object, path: tuple[str, ...]) -> Iterable[str]:
    command = _read(parser)
    yield from (" ".join((*path, flag.name)) for flag in command.flags.values())
    for name in command.names() if len(path) < _MAX_DEPTH else ():
        if found := command.find(name):
            yield " ".join((*path, found[0]))
            yield from _items(found[1], (*path, found[0]))


def _read(parser: Any) -> _Command:
    if hasattr(parser, "_actions"):
        return _of_argparse(parser)
    if hasattr(parser, "get_params"):
        return _of_click(parser)
    raise ValueError(
        f"an argparse parser or a Click command is needed, not this {type(parser).__name__}"
    )


def _of_argparse(parser: Any) -> _Command:
    flags = []
    commands: dict[str, Any] = {}
    for action in parser._actions:
        commands.update(getattr(action, "_name_parser_map", {}))
        values = action.nargs if isinstance(action.nargs, int) else action.nargs in (None, "+")
        # Both halves of a --color/--no-color pair are in one action.
        offs = [off for off in action.option_strings if "--" + off[5:] in action.option_strings]
        ons = [on for on in action.option_strings if on not in offs]
        flags += [_Flag(spellings, int(values)) for spellings in (ons, offs) if spellings]

    def find(word: str) -> tuple[str, Any] | None:
        if word not in commands:
            return None
        # An alias shares its command's parser, and comes after it.
        return next(pair for pair in commands.items() if pair[1] is commands[word])

    return _Command(flags, commands.keys, find, parser.allow_abbrev)


def _of_click(command: Any) -> _Command:
    context = command.context_class(command, resilient_parsing=True, **command.context_settings)
    flags = [
        _Flag(spellings, 0 if option.is_flag or option.count else option.nargs)
        for option in command.get_params(context)
        if option.param_type_name == "option"
        for spellings in (option.opts, option.secondary_opts)
        if spellings
    ]
    if not hasattr(command, "list_commands"):
        return _Command(flags, list, lambda word: None, False)

    def find(word: str) -> tuple[str, Any] | None:
        found = command.get_command(context, word)
        if found is None:
            return None
        listed = command.list_commands(context)
        # A group may make up a command for any word, which then is a value.
        name = found.name if found.name in listed else word
        return (name, found) if name in listed else None

    return _Command(flags, lambda: command.list_commands(context), find, False)
