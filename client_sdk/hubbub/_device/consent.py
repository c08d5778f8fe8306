"""The user's answer. A no is the presence of a file, which no damage can undo. Each yes is saved
with the terms that it was given on, and counts only for plans that keep within them.
"""

from __future__ import annotations

import json
from contextlib import suppress

from hubbub._device.files import Files
from hubbub._device.folder import DamagedError, OffError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub._device.folder import Folder
    from hubbub.core.plan import Plan
    from hubbub.core.terms import Terms

_IN, _OUT = "opted-in", "opted-out"
_YES_FORMAT = 3
_UNREADABLE = "the user's answer can't be read"
OPTED_OUT = "the user opted out"


class Consent:
    """It is looked up each time, since another process may have changed it.

    `aliases` are the other places where this app's answer may have been saved: under its former
    names, or by a run that could not read its lock, and so has no `plan`.
    """

    def __init__(
        self,
        folder: Folder,
        plan: Plan | None = None,
        aliases: Sequence[Folder] = (),
        *,
        needs_opt_in: bool = False,
        ephemeral: bool = False,
    ) -> None:
        self.folder = folder
        self._needs_opt_in = needs_opt_in
        self._plan = plan
        self._places = (folder, *aliases)
        self._ephemeral = ephemeral
        self._unsaved: str | None = None  # an answer that holds in this process alone

    def standing(self) -> tuple[str, str | None]:
        """Return the answer (unasked, in or out), and why the client must be off, if it must."""
        try:
            if self._unsaved == "out" or any(place.has(_OUT) for place in self._places):
                return "out", OPTED_OUT
            if self._unsaved:
                return "in", None
            if place := self._place_of_yes():
                objection = self._objection(place)
                return "unasked" if objection else "in", objection
        except (OSError, ValueError) as error:  # the latter for a path with a null byte
            return "unasked", f"{_UNREADABLE}: {error}"
        return "unasked", "the user has not opted in" if self._needs_opt_in else None

    def should_ask(self) -> bool:
        """Return whether the user has yet to answer for this plan, and a yes would count."""
        answer, objection = self.standing()
        if answer != "unasked" or (objection or "").startswith(_UNREADABLE):
            return False
        return self._ephemeral or self.folder.is_writable()

    def has_yes(self) -> bool:
        """Return whether the user has said yes, on whatever terms."""
        return self._place_of_yes() is not None

    def require(self) -> None:
        """Raise OffError unless the client may be on."""
        if reason := self.standing()[1]:
            raise OffError(reason)

    def give(self, wait: float) -> None:
        """Save a yes to the plan's terms, and remove any no."""
        if not self._ephemeral and self._plan:
            with self.folder.locked(wait):
                self._add_yes(self._plan)
        for place in self._places:
            place.remove(_OUT)
        self._unsaved = "in" if self._ephemeral else None

    def withdraw(self) -> None:
        """Save a no, which even an ephemeral client does. Raises OSError if it can't."""
        self._unsaved = "out"
        try:
            self.folder.mark(_OUT)
            self._unsaved = None
        finally:
            for place in self._places:
                with suppress(OSError):
                    if self._plan is None or place.has("state") or place.has(_IN):
                        place.mark(_OUT)
                with suppress(OSError):
                    place.remove(_IN)

    def keep_refusal(self) -> None:
        """Save under the app's own name a no that was found under an alias."""
        if not self._ephemeral and not self.folder.has(_OUT):
            self.folder.mark(_OUT)

    def is_settled(self) -> bool:
        """Return whether there is no yes, or it is under the app's own name and has its terms."""
        place = self._place_of_yes()
        return self._ephemeral or not place or (place is self.folder and not place.is_empty(_IN))

    def settle(self) -> None:
        """Make `is_settled` true, and tie each yes that named no recipient to the plan's. Only for
        the holder of the folder's lock.
        """
        if self._plan and not self._ephemeral and (place := self._place_of_yes()):
            agreed = self._agreed(place)
            named = [each.naming(self._plan.recipient) for each in agreed]
            if named != agreed or not self.is_settled():
                self._save_agreed(named)

    def _place_of_yes(self) -> Folder | None:
        return next((place for place in self._places if place.has(_IN)), None)

    def _objection(self, place: Folder) -> str | None:
        from hubbub.core.terms import Terms

        if self._plan is None:
            return None
        if agreed := self._agreed(place):
            return Terms.of(self._plan).objection(agreed)
        return "the terms that the user agreed to can't be read"

    def _add_yes(self, plan: Plan) -> None:
        from hubbub.core.terms import Terms

        place = self._place_of_yes()
        self._save_agreed(Terms.of(plan).added_to(self._agreed(place) if place else []))

    def _save_agreed(self, agreed: list[Terms]) -> None:
        stored = {
            "format": _YES_FORMAT,
            "terms": [each.stored() for each in agreed],
        }
        self.folder.write(_IN, json.dumps(stored).encode(), durable=True)

    def _agreed(self, place: Folder) -> list[Terms]:
        """Return the terms of each yes that is saved in `place`; none if they can't be read."""
        from hubbub.core.terms import Terms

        if self._plan and place.is_empty(_IN):  # the first release saved no terms
            return [Terms.of(Files(place, self._plan).latest_plan() or self._plan)]
        try:
            yes = json.loads(place.read(_IN) or b"null")
        except DamagedError:
            return []
        if not yes or yes["format"] > _YES_FORMAT:
            return []
        if yes["format"] < _YES_FORMAT:
            from hubbub._device.older_formats import upgraded_terms

            return [Terms.from_json(upgraded_terms(yes["terms"]))]
        return [Terms.from_json(each) for each in yes["terms"]]
