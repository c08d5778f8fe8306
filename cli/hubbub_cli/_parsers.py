"""Finding an app's own command-line parser, for `hubbub init --from`."""

import contextlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from hubbub.usage import is_flag, items_of

_FORM = "Give package.module:name, like todo.cli:parser."


def items_by_set(reference: str) -> dict[str, list[str]]:
    """Import the parser that `reference` names, like "todo.cli:parser", and return its items under
    the keys `commands` and `flags`. A key with no items is left out.
    """
    module, _, name = reference.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise _refusal(f"{reference!r} is not a name in a module. {_FORM}")
    sets: dict[str, list[str]] = {"commands": [], "flags": []}
    for item in _items(reference):
        sets["flags" if is_flag(item) else "commands"].append(item)
    if not any(sets.values()):
        raise _refusal(f"{reference} has no command or flag.")
    return {name: items for name, items in sets.items() if items}


def _items(reference: str) -> list[str]:
    try:
        with _as_the_app():
            parser = pkgutil.resolve_name(reference)
            return items_of(parser() if inspect.isfunction(parser) else parser)
    except ModuleNotFoundError as error:
        fix = "Run this in the app's folder, with what it needs installed beside Hubbub."
        raise _refusal(f"{error}. {fix}") from None
    except SystemExit:
        fix = "Name the parser itself, or a function that only builds it."
        raise _refusal(f"{reference} ran the app, which exited. {fix}") from None
    except Exception as error:  # the app's code may raise anything
        raise _refusal(f"{reference}: {type(error).__name__}: {error}") from None


@contextlib.contextmanager
def _as_the_app() -> Iterator[None]:
    """Let the app's modules be imported from this folder, and hide Hubbub's arguments from them."""
    path, argv = sys.path, sys.argv
    sys.path, sys.argv = [str(Path.cwd()), str(Path.cwd() / "src"), *path], argv[:1]
    try:
        yield
    finally:
        sys.path, sys.argv = path, argv


def _refusal(problem: str) -> click.BadParameter:
    return click.BadParameter(problem, param_hint="--from")
