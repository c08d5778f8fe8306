"""How a metric's values are written as text in an events file.

Each type of metric names one of these formats, or makes its own from the readings of `TextReader`.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol


class TextReader(Protocol):
    """Reads text in the ways that people write values. Each method returns None if it can't."""

    def item(self, text: str) -> str | None:
        """Return the listed item of the metric that `text` names, in any letter case."""

    def number(self, text: str) -> float | None:
        """Return the number in `text`, read with the decimal mark that the file uses."""

    def boolean(self, text: str) -> bool | None:
        """Return the truth value of a word such as "yes", "off" or "1"."""

    def numbers(self, text: str) -> list[float] | None:
        """Return the numbers in a JSON list, or in text that has spaces between them."""


class ValueFormat(NamedTuple):
    """One way of writing values.

    parse             Returns the value that an app would record, or None if the text has none.
    problem           What a warning says of text that has no value which the metric takes.
    has_decimal_mark  Whether the text helps to tell the file's decimal mark, and depends on it.
    is_list           Whether a JSON list is one value. Otherwise each member is a record.
    """

    parse: Callable[[TextReader, str], object]
    problem: str
    has_decimal_mark: bool = False
    is_list: bool = False


ITEM = ValueFormat(lambda reader, text: reader.item(text), "not among its items")
BOOLEAN = ValueFormat(lambda reader, text: reader.boolean(text), "not true or false")
TEXT = ValueFormat(lambda reader, text: text.strip(), "not a value that it takes")
NUMBER = ValueFormat(
    lambda reader, text: reader.number(text), "not a finite number", has_decimal_mark=True
)
NUMBERS = ValueFormat(
    lambda reader, text: reader.numbers(text),
    "not a list of as many finite numbers as its length",
    is_list=True,
)
