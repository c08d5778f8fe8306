"""Reading a command line as a Click command would.

Click's own parser is private, and building one calls methods that apps override. Its rules are few,
so they are repeated here, and tests compare the two on generated commands and lines.
"""

from __future__ import annotations

from contextlib import suppress

from hubbub.usage._command import Command, flag_name
from hubbub.usage._stored import (
    Unsure,
    is_a,
    overrides,
    plain_list,
    stored,
    stored_dict,
    stored_list,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

# Typer subclasses Click's classes in `typer.core`, and its later versions bundle their own Click.
_LIBRARY = ("click.core", "typer.core", "typer._click.core")
_INHERITED_SETTINGS = ("help_option_names", "token_normalize_func")


class _Option:
    def __init__(self, spellings: list[str], values: int = 0) -> None:
        self.name = flag_name(spellings)
        self.values = values  # how many words it takes
        self.is_value_optional = False
        self.is_custom = False  # the app's code decides which words it takes


class ClickCommand(Command):
    """A Click command or group."""

    def __init__(
        self, command: object, path: tuple[str, ...] = (), parent: ClickCommand | None = None
    ) -> None:
        super().__init__(path)
        self._command = command
        # In a chain, the word after a command's own words names another command of its group.
        self._chain: ClickCommand | None = parent if parent and parent._is_chain else None
        self._is_readable = False
        with suppress(Unsure):
            self._load_settings(parent._settings if parent else {})
            self._load_parameters()
            self._commands = _registered_commands(command)
            self._is_readable = not overrides(command, _LIBRARY, "make_parser")

    @staticmethod
    def accepts(command: object) -> bool:
        """Tell whether `command` is one that this class reads."""
        return is_a(command, _LIBRARY, "Command")

    def flags(self) -> Iterable[str]:
        return [option.name for option in self._options.values()] if self._is_readable else ()

    def subcommands(self) -> Iterable[Command]:
        if not self._is_readable or self._hides_next_command():
            return ()
        return map(self._subcommand, sorted(self._commands))

    def read(self, words: list[str]) -> tuple[list[str], Command | None, list[str]]:
        given: list[_Option] = []
        rest: list[str] = []
        if self._is_readable:
            with suppress(Unsure):
                rest = self._after_arguments(self._take_options(words, given))
        flags, group = [option.name for option in given], self._chain or self
        if not rest or self._help in given or rest[0] not in group._commands:
            return flags, None, []
        return flags, group._subcommand(rest[0]), rest[1:]

    def _load_settings(self, parents: dict[str, Any]) -> None:
        command = self._command
        own = stored_dict(command, "context_settings")
        self._settings: dict[str, Any] = {
            "allow_interspersed_args": stored(command, "allow_interspersed_args"),
            "ignore_unknown_options": stored(command, "ignore_unknown_options"),
            "help_option_names": ["--help"],
            "token_normalize_func": None,
            **{name: parents[name] for name in _INHERITED_SETTINGS if name in parents},
            **{name: value for name, value in own.items() if value is not None},
        }
        self._is_chain: bool = stored(command, "chain", False)
        # Apps override this to change what the first word that is no option means.
        self._rewrites_words = overrides(command, _LIBRARY, "parse_args")
        self._is_interspersed = self._settings["allow_interspersed_args"] and not self._chain

    def _load_parameters(self) -> None:
        self._options: dict[str, _Option] = {}
        self._argument_counts: list[int] = []  # -1 takes all that is left
        for parameter in stored_list(self._command, "params"):
            if is_a(parameter, _LIBRARY, "Option", "TyperOption"):
                self._options.update(_options_of(parameter))
            elif is_a(parameter, _LIBRARY, "Argument", "TyperArgument"):
                if overrides(parameter, _LIBRARY, "add_to_parser"):
                    raise Unsure
                self._argument_counts.append(stored(parameter, "nargs"))
            else:
                raise Unsure
        names = plain_list(self._settings["help_option_names"])
        names = [name for name in names if name not in self._options]
        self._help = _Option(names) if names and stored(self._command, "add_help_option") else None
        if self._help:
            self._options.update(dict.fromkeys(names, self._help))
        self._prefixes = {"-", "--", *(spelling[0] for spelling in self._options)}
        self._prefixes.update(each[:2] for each in self._options if each[0] == each[1:2])

    def _take_options(self, words: list[str], given: list[_Option]) -> list[str]:
        """Add the options among `words` to `given`, and return the words that no option took."""
        others: list[str] = []
        unread = words[::-1]  # so that the next word is cheap to take
        while unread:
            word = unread.pop()
            if word == "--":
                break
            if self._looks_like_an_option(word) and not self._passes_through(word):
                options, attached = self._split_option_word(word)
                self._take_values(options[-1], attached, unread)
                given += options
                if options[-1].is_custom:
                    raise Unsure
                continue
            others.append(word)
            if self._rewrites_words or not (self._is_interspersed or self._passes_through(word)):
                break
        if self._hides_next_command():
            raise Unsure
        return others + unread[::-1]

    def _hides_next_command(self) -> bool:
        """Tell whether only the app's code knows where this command's own words end."""
        return self._rewrites_words and bool(self._argument_counts or self._is_interspersed)

    def _looks_like_an_option(self, word: str) -> bool:
        return len(word) > 1 and word[0] in self._prefixes

    def _passes_through(self, word: str) -> bool:
        """Tell whether `word` is an unknown option that the command takes as an argument."""
        if not self._settings["ignore_unknown_options"] or not self._looks_like_an_option(word):
            return False
        if self._settings["token_normalize_func"] is not None or self._commands or self._chain:
            return False  # it may be a known option after all, or have a command's name as value
        letters = "" if word[:2] in self._prefixes else word[1:]
        spellings = [word.partition("=")[0], *(word[0] + letter for letter in letters)]
        return not any(spelling in self._options for spelling in spellings)

    def _split_option_word(self, word: str) -> tuple[list[_Option], str | None]:
        """Return the options that `word` spells, and any value that it holds for the last one."""
        spelling, equals, value = word.partition("=")
        if option := self._options.get(spelling):
            if equals and not option.values:
                raise Unsure
            return [option], value if equals else None
        # The app's normalizer, which must not be called, could make any option of this word.
        if word[:2] in self._prefixes or self._settings["token_normalize_func"] is not None:
            raise Unsure
        bundle = []  # as in -xvf FILE. With an unknown letter in it, all of it may be a value.
        for letter in word[1:]:
            if not (option := self._options.get(word[0] + letter)):
                raise Unsure
            bundle.append(option)
            if option.values or option.is_custom:
                break
        return bundle, word[1 + len(bundle) :] or None

    def _take_values(self, option: _Option, attached: str | None, unread: list[str]) -> None:
        if attached is not None:
            unread.append(attached)
        lacks_value = len(unread) < option.values
        if option.is_value_optional and option.values == 1 and not lacks_value:
            lacks_value = self._looks_like_an_option(unread[-1])
        if lacks_value:
            # An attached value is still a value, although Click reads --level=-v as two options.
            if attached is not None or not option.is_value_optional:
                raise Unsure
            return
        del unread[len(unread) - option.values :]

    def _after_arguments(self, words: list[str]) -> list[str]:
        return [] if -1 in self._argument_counts else words[sum(self._argument_counts) :]

    def _subcommand(self, word: str) -> Command:
        command = self._commands[word]
        if not ClickCommand.accepts(command):
            return Command((*self.path, word))
        name = word
        with suppress(Unsure):  # an alias counts as the command's own name
            if self._commands.get(own_name := stored(command, "name")) is command:
                name = own_name
        return ClickCommand(command, (*self.path, name), self)


def _options_of(parameter: object) -> dict[str, _Option]:
    """Return a parameter's options by spelling. --color/--no-color makes two."""
    takes_none = stored(parameter, "is_flag") or stored(parameter, "count")
    options = {}
    for half in ("opts", "secondary_opts"):
        if spellings := stored_list(parameter, half):
            option = _Option(spellings, 0 if takes_none else stored(parameter, "nargs"))
            option.is_value_optional = bool(stored(parameter, "_flag_needs_value"))
            option.is_custom = overrides(parameter, _LIBRARY, "add_to_parser")
            options.update(dict.fromkeys(spellings, option))
    return options


def _registered_commands(group: object) -> dict[str, Any]:
    """Return the commands that were added to a group, and none that it would load on demand."""
    commands: dict[str, Any] = {}
    with suppress(Unsure):
        if is_a(group, _LIBRARY, "CommandCollection"):
            for source in reversed(stored_list(group, "sources")):
                commands.update(_registered_commands(source))
        commands.update(stored_dict(group, "commands"))
    return commands
