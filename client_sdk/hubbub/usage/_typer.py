"""Reading a Typer app, by way of the Click command that Typer makes of it on every run."""

from __future__ import annotations

import sys
import warnings

from hubbub.usage._click import ClickCommand
from hubbub.usage._stored import is_a


class TyperCommand(ClickCommand):
    """A `typer.Typer`.

    It stores only functions, so Typer is asked to build the command. That evaluates the functions'
    annotations and constructs any `cls` that the app gave, but calls no command or callback.
    """

    def __init__(self, app: object) -> None:
        with warnings.catch_warnings():  # the app's own run gives the same ones
            warnings.simplefilter("ignore")
            command = sys.modules["typer.main"].get_command(app)
        super().__init__(command)

    @staticmethod
    def accepts(command: object) -> bool:
        """Tell whether `command` is one that this class reads."""
        return is_a(command, ("typer.main",), "Typer")
