"""Matching a table's columns to a plan."""

from collections.abc import Sequence

from hubbub_analysis.words import listed
from hubbub_lab.events._problems import EventsError, Unread
from hubbub_lab.events._table import DEVICE, TIME, Row, TextTable, header_key


class Columns:
    """Where the device and the time are, and each column of a metric or a segment.

    `names` are the plan's, and `chosen` pairs a name with the heading that the user gave for it.
    `optional` are further roles that a column may have, such as naming a run. Such a role is
    dropped if the plan, or a chosen heading, has that name for something else.
    """

    def __init__(
        self, names: Sequence[str], chosen: Sequence[tuple[str, str]], optional: Sequence[str]
    ) -> None:
        others = (heading for name, heading in chosen if name not in optional)
        taken = set(map(header_key, [*names, *others]))
        roles = [DEVICE, TIME, *(role for role in optional if role not in taken)]
        for name, heading in chosen:
            if name not in (*roles, *names):
                raise EventsError(
                    f"--column {name}={heading}: the plan has no {name!r}. Before the = put one "
                    f"of: {listed([*roles, *names])}."
                )
        self._names = names
        self._chosen = chosen
        self._roles = {role: role for role in roles}
        self._roles |= {name: heading for name, heading in chosen if name in self._roles}
        self._given = [(name, heading) for name, heading in chosen if name not in self._roles]
        self._matched = 0
        self._unnamed: list[int] = []
        self.roles: dict[str, int] = {}  # the position of each role's column
        self.named: list[tuple[int, str]] = []
        self.unused: list[str] = []

    @property
    def device_heading(self) -> str:
        """Return the heading of the column that has the devices' ids."""
        return self._roles[DEVICE]

    @property
    def other_headings(self) -> list[str]:
        """Return all the other headings that would be recognised."""
        return [self._roles[TIME], *self._names, *(heading for _, heading in self._given)]

    def match(self, table: TextTable, batch: Sequence[Row], unread: Unread) -> None:
        """Match the headings that are new since the last call. Call it before each batch, since the
        header of a JSON lines file grows.
        """
        left_out = [at for at in self._unnamed if any(cells[at].strip() for _, cells in batch)]
        for at in range(self._matched, len(table.header)):
            heading = table.header[at].strip()
            if not self._place(at, heading, table):
                if heading or any(cells[at].strip() for _, cells in batch):
                    left_out.append(at)
                else:
                    self._unnamed.append(at)
        self._matched = len(table.header)
        self._unnamed = [at for at in self._unnamed if at not in left_out]
        for at in left_out:
            self.unused.append(table.header[at].strip() or f"unnamed column {at + 1}")
            unread.add("columns", "not in the plan, left out", table.header_line, self.unused[-1])

    def _place(self, at: int, heading: str, table: TextTable) -> bool:
        key, keys = header_key(heading), map(header_key, table.header)
        names = [name for name, given in self._given if header_key(given) == key]
        free = [name for name in self._names if name not in dict(self._given)]
        alike = [heading] if heading in free else [n for n in free if header_key(n) == key]
        roles = [role for role, given in self._roles.items() if header_key(given) == key]
        if roles := [role for role in roles if role not in self.roles]:
            self.roles |= dict.fromkeys(roles, at)
            if alike and key in roles and list(keys).count(key) == 1:
                raise EventsError(
                    f"line {table.header_line}: {heading!r} could be the row's {key} or the plan's "
                    f"{alike[0]!r}. Give two columns of that name: first the row's {key}, then the "
                    f"plan's. Or name the row's with --column {key}=NAME."
                )
        elif len(alike) > 1:
            raise EventsError(
                f"line {table.header_line}: {heading!r} could be {' or '.join(map(repr, alike))}. "
                "Spell it as one of them."
            )
        else:
            names += alike
        self.named += [(at, name) for name in names]
        return bool(roles or names)

    def check(self, table: TextTable) -> None:
        """Raise `EventsError` if the finished header lacks a column that is needed."""
        headings = ", ".join(heading.strip() for heading in table.header)
        where = f"line {table.header_line}: no column of {headings!r:.200} is"
        for name, heading in [(DEVICE, self.device_heading), *self._chosen]:
            if header_key(heading) not in map(header_key, table.header):
                raise EventsError(f"{where} {heading!r}. Name one with --column {name}=NAME.")
        if not self.named:
            raise EventsError(
                f"{where} a metric or a segment of the plan. Name the columns after them, or match "
                f"them with --column METRIC=NAME: {listed(self._names)}."
            )
