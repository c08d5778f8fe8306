"""Reading a command line as an argparse parser would.

argparse's rules are intricate and differ between versions of Python, so they are not repeated here.
The line goes to a stand-in: a real parser with the same arguments, whose actions only take notes.
"""

from __future__ import annotations

from contextlib import suppress

from hubbub.usage._command import Command, flag_name
from hubbub.usage._stored import Unsure, is_a, overrides, stored, stored_dict, stored_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_LIBRARY = ("argparse",)
# The methods that decide which words belong to which argument.
_GRAMMAR = (
    "_parse_known_args",
    "_parse_optional",
    "_get_option_tuples",
    "_get_nargs_pattern",
    "_match_argument",
    "_match_arguments_partial",
)
_SETTINGS = (
    "prefix_chars",
    "allow_abbrev",
    "_negative_number_matcher",
    "_has_negative_number_optionals",
)


class ArgparseCommand(Command):
    """An `ArgumentParser`, or one of its subparsers."""

    def __init__(self, parser: object, path: tuple[str, ...] = ()) -> None:
        super().__init__(path)
        self._parser = parser
        self._options: dict[str, Any] = {}  # each spelling's action
        self._positionals: list[Any] = []
        if not overrides(parser, _LIBRARY, *_GRAMMAR):
            with suppress(Unsure):
                actions = stored_list(parser, "_actions")
                self._positionals, self._options = (
                    [action for action in actions if not stored_list(action, "option_strings")],
                    stored_dict(parser, "_option_string_actions"),
                )

    @staticmethod
    def accepts(parser: object) -> bool:
        """Tell whether `parser` is one that this class reads."""
        return is_a(parser, _LIBRARY, "ArgumentParser")

    def flags(self) -> Iterable[str]:
        return map(self._flag_spelled, self._options)

    def subcommands(self) -> Iterable[Command]:
        for action in self._positionals:
            for word in _subparsers(action):
                yield self._subcommand(action, word)

    def read(self, words: list[str]) -> tuple[list[str], Command | None, list[str]]:
        # Here, so that a Click app never imports argparse.
        from hubbub.usage._stand_in import StandIn

        stand_in, is_understood = StandIn(), False
        with suppress(Unsure):
            prefixes = tuple(stored(self._parser, "fromfile_prefix_chars") or "")
            # A word like @FILE stands for the words in a file, which may be a pipe: it is not read.
            if not any(word.startswith(prefixes) for word in words):
                self._copy_arguments_to(stand_in)
                # After an unknown word, as in `--token add`, a command's name may be a value.
                is_understood = not stand_in.parse_known_args(words)[1]
        flags = [self._flag_spelled(spelling) for spelling in stand_in.spellings]
        for action, values in stand_in.positionals if is_understood else ():
            if _subparsers(action):
                return flags, self._subcommand(action, values[0]), values[1:]
        return flags, None, []

    def _copy_arguments_to(self, stand_in: Any) -> None:
        for action in self._positionals:
            stand_in.add_positional(action, stored(action, "nargs"), list(_subparsers(action)))
        for action in {id(action): action for action in self._options.values()}.values():
            exits = is_a(action, _LIBRARY, "_HelpAction", "_VersionAction")
            stand_in.add_option(self._spellings_of(action), stored(action, "nargs"), exits)
        for setting in _SETTINGS:
            setattr(stand_in, setting, stored(self._parser, setting))

    def _spellings_of(self, action: object) -> list[str]:
        return [spelling for spelling, other in self._options.items() if other is action]

    def _flag_spelled(self, spelling: str) -> str:
        """Name a flag. Both halves of --color/--no-color are one action, but two flags."""
        spellings = self._spellings_of(self._options[spelling])
        offs = [off for off in spellings if off.startswith("--no-") and f"--{off[5:]}" in spellings]
        return flag_name([each for each in spellings if (each in offs) == (spelling in offs)])

    def _subcommand(self, action: object, word: str) -> Command:
        parsers = _subparsers(action)
        # An alias shares its command's parser, and comes after it.
        path = (*self.path, next(name for name in parsers if parsers[name] is parsers[word]))
        # An action of the app's own may add arguments to the subparser only when it is called.
        if overrides(action, _LIBRARY, "__call__") or not self.accepts(parsers[word]):
            return Command(path)
        return ArgparseCommand(parsers[word], path)


def _subparsers(action: object) -> dict[str, Any]:
    try:
        return stored_dict(action, "_name_parser_map")
    except Unsure:
        return {}
