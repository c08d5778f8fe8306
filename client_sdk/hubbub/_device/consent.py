"""The user's answer, kept as the presence of a file, which no damage can undo."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub._device.folder import Folder

_IN, _OUT = "opted-in", "opted-out"


class OffError(Exception):
    """The client must do nothing, for the reason given."""


class Consent:
    """It is looked up each time, since another process may have changed it."""

    def __init__(self, folder: Folder, needs_opt_in: bool, ephemeral: bool) -> None:
        self._folder = folder
        self._needs_opt_in = needs_opt_in
        self._ephemeral = ephemeral
        self._unsaved: str | None = None  # an answer that holds in this process alone

    def answer(self) -> str:
        if self._unsaved == "out" or self._folder.has(_OUT):
            return "out"
        return "in" if self._unsaved or self._folder.has(_IN) else "unasked"

    def refusal(self) -> str | None:
        answer = self.answer()
        if answer == "out":
            return "the user opted out"
        return "the user has not opted in" if answer == "unasked" and self._needs_opt_in else None

    def require(self) -> None:
        if reason := self.refusal():
            raise OffError(reason)

    def give(self) -> None:
        if not self._ephemeral:
            self._folder.mark(_IN)
        self._folder.remove(_OUT)
        self._unsaved = "in" if self._ephemeral else None

    def withdraw(self) -> None:
        """The one thing that even an ephemeral client writes."""
        self._unsaved = "out"
        self._folder.mark(_OUT)
        self._unsaved = None
        self._folder.remove(_IN)
