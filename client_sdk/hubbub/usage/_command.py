"""What the reader of each library provides."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence


class Command:
    """A command of the app. This base class stands for one of which only the name is known."""

    def __init__(self, path: tuple[str, ...]) -> None:
        self.path = path  # the names that lead here; none for the program itself

    def item(self, *flag: str) -> str:
        """Return the item for this command, or for its `flag`."""
        return " ".join((*self.path, *flag))

    def flags(self) -> Iterable[str]:
        """List the names of this command's flags."""
        return ()

    def subcommands(self) -> Iterable[Command]:
        """List the commands directly below this one."""
        return ()

    def read(self, words: list[str]) -> tuple[list[str], Command | None, list[str]]:
        """Read the words after this command's name.

        Return the flags that they name, the command that comes next if that is certain, and the
        words that are left for that command.
        """
        return [], None, []


def flag_name(spellings: Sequence[str]) -> str:
    """Choose the spelling that names a flag: the first long one, or else the first."""
    return max(spellings, key=lambda spelling: spelling.startswith("--"))
