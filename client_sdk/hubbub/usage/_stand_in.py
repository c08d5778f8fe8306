"""An argparse parser that takes notes, and neither acts, prints nor exits."""

from __future__ import annotations

from argparse import SUPPRESS, Action, ArgumentParser

from hubbub.usage._stored import Unsure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn


class StandIn(ArgumentParser):
    """Its parsing raises Unsure where the app's parser would exit. The notes so far are kept."""

    def __init__(self) -> None:
        super().__init__(prog="stand-in", add_help=False)
        self.spellings: list[str] = []  # of the options that were given, unabbreviated
        self.positionals: list[tuple[object, Any]] = []  # each original action, with its words

    def add_option(self, spellings: list[str], nargs: Any, exits: bool) -> None:
        """Add an option. If it `exits`, as --help does, the words after it are not parsed."""

        def note(values: Any, spelling: str) -> None:
            self.spellings.append(spelling)
            if exits:
                raise Unsure

        self._add_action(_Note(spellings, nargs, note))

    def add_positional(self, original: object, nargs: Any, commands: list[str]) -> None:
        """Add a positional argument, whose words are noted beside the `original` action.

        If it has `commands`, its first word must be one of them.
        """

        def note(values: Any, spelling: None) -> None:
            self.positionals.append((original, values))

        self._add_action(_Note([], nargs, note)).choices = commands or None

    def error(self, message: str) -> NoReturn:
        raise Unsure


class _Note(Action):
    def __init__(self, spellings: list[str], nargs: Any, note: Callable[[Any, Any], None]) -> None:
        super().__init__(spellings, SUPPRESS, nargs)
        self._note = note

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        self._note(values, option_string)
