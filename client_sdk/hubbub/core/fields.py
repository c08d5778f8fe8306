"""Checked reading of the tables in a lock or a schema, with errors that name the key."""

from __future__ import annotations

import math

TYPE_CHECKING = False  # importing `typing` would cost every host app milliseconds
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

MAX_ITEMS = 10_000
MAX_TEXT = 200
MAX_MAGNITUDE = 1e15
_MAX_DIGITS = 60
_DECIMAL_CHARACTERS = frozenset("0123456789.eE+-")
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")


class PlanError(ValueError):
    """A lock or schema is missing, malformed, or promises more privacy than it gives."""


def is_name(text: str) -> bool:
    """Tell whether `text` is safe as a folder name, a URL segment and a column header."""
    return 0 < len(text) <= 64 and _NAME_CHARACTERS.issuperset(text) and text[0] not in ".-"


def decimal(number: float) -> str:
    """Return the shortest text that reads back as this float."""
    return repr(number + 0.0).removesuffix(".0")


class Fields:
    """One table, and where it is: `source` names the file and `path` the table within it."""

    def __init__(self, table: object, source: str, path: str = "") -> None:
        self.source = source
        self.path = path
        if not isinstance(table, dict):
            raise PlanError(f"{source}: {path or 'the top level'}: must be a table of keys.")
        self.table: dict[str, Any] = table

    def __contains__(self, key: str) -> bool:
        return key in self.table

    def _path_to(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def error(self, key: str, problem: str) -> PlanError:
        """Return an error that names the file, the key and the `problem`."""
        return PlanError(f"{self.source}: {self._path_to(key)}: {problem}")

    def allow_only(self, keys: Collection[str]) -> None:
        """Raise an error if the table has a key that is not in `keys`."""
        for key in self.table:
            if key not in keys:
                import difflib

                close = difflib.get_close_matches(key.lower(), list(keys), n=1)
                fix = f"Did you mean {close[0]!r}?" if close else "Remove it."
                raise self.error(key, f"unknown key. {fix} Known keys: {', '.join(sorted(keys))}.")

    def _get(self, key: str, kinds: tuple[type, ...], wanted: str, default: object = None) -> Any:
        value = self.table.get(key, default)
        if value is None:
            raise self.error(key, f"is missing. Add it: {wanted}.")
        if type(value) not in kinds:
            raise self.error(key, f"must be {wanted}, not {value!r:.60}.")
        return value

    def child(self, key: str) -> Fields:
        """Read the table under `key`."""
        return type(self)(self._get(key, (dict,), "a table"), self.source, self._path_to(key))

    def children(self, key: str) -> list[Fields]:
        """Read the list of tables under `key`."""
        tables = self._get(key, (list,), "a list of tables")
        path = self._path_to(key)
        return [Fields(table, self.source, f"{path}[{at}]") for at, table in enumerate(tables)]

    def boolean(self, key: str) -> bool:
        """Read true or false. A missing key is false."""
        return bool(self._get(key, (bool,), "true or false", False))

    def integer(self, key: str, low: int, high: int, default: int | None = None) -> int:
        """Read a whole number from `low` to `high`. Without a `default` the key is required."""
        wanted = f"a whole number from {low:,} to {high:,}"
        value: int = self._get(key, (int,), wanted, default)
        if not low <= value <= high:
            raise self.error(key, f"must be {wanted}, not {value}.")
        return value

    def text(self, key: str, longest: int, default: str | None = None) -> str:
        """Read text of up to `longest` characters. Without a `default` the key is required."""
        value: str = self._get(key, (str,), "text in quotes", default)
        if len(value) > longest:
            raise self.error(key, f"has {len(value):,} characters. Shorten it to {longest:,}.")
        return value

    def one_of(self, key: str, options: Collection[str], default: str | None = None) -> str:
        """Read one of the `options`. Without a `default` the key is required."""
        wanted = "one of " + ", ".join(f'"{option}"' for option in options)
        value: str = self._get(key, (str,), wanted, default)
        if value not in options:
            raise self.error(key, f"must be {wanted}, not {value!r:.60}.")
        return value

    def name(self, key: str) -> str:
        """Read a name, such as an app's or a metric's."""
        return self.check_name(key, self._get(key, (str,), "a name in quotes"))

    def check_name(self, key: str, name: str) -> str:
        """Return `name` if it is a valid name, and otherwise raise an error about `key`."""
        if not is_name(name):
            raise self.error(
                key,
                f"{name!r:.80} can't be a name. Use 1 to 64 ASCII letters, digits, '_', '-' or "
                "'.', starting with a letter, a digit or '_'.",
            )
        return name

    def items(self, key: str) -> tuple[str, ...]:
        """Read a list of distinct, non-empty strings."""
        seen: set[str] = set()
        items = self._list(key, 'a list of texts, like ["a", "b"]')
        for item in items:
            if type(item) is not str or not 0 < len(item) <= MAX_TEXT:
                wanted = f"text in quotes, of 1 to {MAX_TEXT} characters"
                raise self.error(key, f"each entry must be {wanted}, not {item!r:.60}.")
            if item in seen:
                raise self.error(key, f"{item!r} is repeated. List it once.")
            seen.add(item)
        return tuple(items)

    def _list(self, key: str, wanted: str) -> list[Any]:
        entries: list[Any] = self._get(key, (list,), wanted)
        if not entries:
            raise self.error(key, "is empty. List at least one entry.")
        if len(entries) > MAX_ITEMS:
            raise self.error(key, f"has {len(entries):,} entries. Keep it to {MAX_ITEMS:,}.")
        return entries

    def number(self, key: str, low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE) -> float:
        """Read a number from `low` to `high`. The key is required."""
        if key not in self.table:
            raise self.error(key, "is missing. Add it: a number.")
        return self._checked_number(key, self.table[key], low, high)

    def rising_numbers(self, key: str) -> tuple[float, ...]:
        """Read a list of numbers in rising order."""
        numbers = tuple(
            self._checked_number(key, entry, -MAX_MAGNITUDE, MAX_MAGNITUDE)
            for entry in self._list(key, "a list of numbers, like [100, 250]")
        )
        for at in range(1, len(numbers)):
            if numbers[at] <= numbers[at - 1]:
                problem = f"{numbers[at]:g} follows {numbers[at - 1]:g}."
                raise self.error(key, f"{problem} List each number once, smallest first.")
        return numbers

    def _checked_number(self, key: str, value: object, low: float, high: float) -> float:
        number = self._to_number(key, value)
        if not low <= number <= high:
            raise self.error(key, f"must be from {low:g} to {high:g}, not {value!s:.60}.")
        return float(number)

    def _to_number(self, key: str, value: object) -> float:
        """A lock keeps numbers in strings, so that its canonical JSON holds no fraction."""
        if type(value) is not str:
            raise self.error(key, f"must be a decimal number in quotes, not {value!r:.60}.")
        # `float` alone would also read "2_0", " 2" and the digits of other scripts.
        try:
            return float(value) if _DECIMAL_CHARACTERS.issuperset(value) else math.nan
        except ValueError:
            return math.nan

    def odds(self, key: str) -> tuple[int, int]:
        """Read a fraction above 1, written "numerator/denominator"."""
        wanted = 'a fraction above 1, like "3/1"'
        text: str = self._get(key, (str,), wanted)
        top, _, bottom = text.partition("/")
        digits = all(p.isascii() and p.isdigit() and len(p) <= _MAX_DIGITS for p in (top, bottom))
        if not digits or not int(top) > int(bottom) > 0:
            raise self.error(key, f"must be {wanted}, not {text!r:.60}.")
        return int(top), int(bottom)
