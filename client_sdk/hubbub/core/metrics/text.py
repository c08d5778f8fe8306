"""Which string was recorded last? Nobody lists the strings beforehand.

A device draws one row of a table, hashes its string to one of that row's cells, and randomizes the
cell. Three rows in four hash a prefix, each longer than the last, so that a server can spell the
common strings from the front. The others hash the whole string, to confirm and count them.
"""

from __future__ import annotations

from hubbub.core.alphabet import Alphabet
from hubbub.core.metrics.base import Metric
from hubbub.core.subset import Subset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields

MIN_LENGTH = 4  # so that any code point fits
MAX_LENGTH = 64
CELL_BITS = 9
CELLS = 1 << CELL_BITS
NOTHING = CELLS  # the symbol after a row's cells

# SplitMix64 (Steele, Lea and Flood 2014). Privacy does not rest on the hash, only accuracy.
STRIDE = 0x9E3779B97F4A7C15
MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_WORD = (1 << 64) - 1

_FIRST_NIBBLES = 3
_CODE_POINTS_READ = 256
_JOINER = "\u200d"


def mix(word: int) -> int:
    """Scramble a 64-bit word, so that each input bit affects every output bit."""
    word &= _WORD
    word = (word ^ word >> 30) * MULTIPLIERS[0] & _WORD
    word = (word ^ word >> 27) * MULTIPLIERS[1] & _WORD
    return word ^ word >> 31


def prefix_hashes(text: bytes) -> list[int]:
    """Return the hash of the length and the first i nibbles, for every i from 0."""
    hashes = [mix(len(text))]
    for byte in text:
        hashes.append(mix(hashes[-1] + (byte >> 4)))
        hashes.append(mix(hashes[-1] + (byte & 15)))
    return hashes


def cell_of(prefix_hash: int, row: int) -> int:
    """Return the column to which a prefix's hash maps in one row of the sketch."""
    return mix(prefix_hash + (row + 1) * STRIDE) >> 64 - CELL_BITS


def nibbles_hashed(row: int, length: int, spelling_rows: int) -> int:
    """Any string is spread over all the spelling rows, so a short one wastes none on padding."""
    return min(_FIRST_NIBBLES + 2 * length * row // spelling_rows, 2 * length)


def normalize(text: str, max_length: int) -> str:
    """Return the text in NFC, with U+FFFD for lone surrogates, cut to `max_length` UTF-8 bytes."""
    text = str.__getitem__(text, slice(_CODE_POINTS_READ))  # a plain str, even of a subclass
    if text.isascii():
        return text[:max_length]
    import unicodedata

    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = unicodedata.normalize("NFC", text)
    fits = len(text.encode()[:max_length].decode(errors="ignore"))
    if fits == len(text):
        return text

    def continues(at: int) -> bool:
        """Whether a reader sees this code point and the one before it as one character."""
        if _is_flag_half(text[at]):
            return sum(map(_is_flag_half, text[:at])) % 2 == 1
        return (
            unicodedata.category(text[at])[0] == "M"
            or _JOINER in text[at - 1 : at + 1]
            or "\U0001f3fb" <= text[at] <= "\U0001f3ff"  # a skin tone
            or "\U000e0020" <= text[at] <= "\U000e007f"  # a tag, as in the flag of Wales
        )

    return text[: next((end for end in range(fits, 0, -1) if not continues(end)), fits)]


def _is_flag_half(code_point: str) -> bool:
    return "\U0001f1e6" <= code_point <= "\U0001f1ff"


class RowAndSubset:
    """A row's number in one byte, then a subset of that row's symbols.

    The row is uniform whatever the device holds, and within a row every input is exactly one
    symbol. So a report's chances under two inputs differ by at most the subset's odds.
    """

    trust = "local"

    def __init__(self, rows: int, subset: Subset) -> None:
        self.rows = rows
        self.subset = subset
        self.odds = subset.odds
        self.report_length = 1 + subset.report_length

    def report(self, held: Sequence[int], below: Below) -> bytes:
        row, symbol = held
        return bytes([row]) + self.subset.report((symbol,), below)

    def accepts(self, report: bytes) -> bool:
        return self.subset.accepts(report[1:]) and report[0] < self.rows


class TextMetric(Metric):
    """Held as the normalized string. The empty string is reported as nothing recorded."""

    keys = ("max_length",)
    stays_local = True
    mechanism: RowAndSubset

    def __init__(self, fields: Fields) -> None:
        import unicodedata  # noqa: F401  # now, so that no record has to

        super().__init__(fields)
        self.max_length = fields.integer("max_length", MIN_LENGTH, MAX_LENGTH)
        counting_rows = max(16, (2 * self.max_length + 2) // 3)
        self.spelling_rows = 3 * counting_rows
        self.alphabet = Alphabet(CELLS + 1, blanks=1)
        subset = Subset.read(fields.child("mechanism"), self.alphabet.size)
        self.mechanism = RowAndSubset(self.spelling_rows + counting_rows, subset)

    def hold(self, value: object) -> str:
        if not isinstance(value, str):
            raise self.refusal(value, "a str")
        return normalize(value, self.max_length)

    def symbol(self, held: str | None, row: int) -> int:
        if not held:
            return NOTHING
        text = held.encode()
        return cell_of(prefix_hashes(text)[nibbles_hashed(row, len(text), self.spelling_rows)], row)

    def symbols(self, held: str | None, below: Below) -> list[int]:
        """Return a random row, and the string's symbol in it."""
        row = below(self.mechanism.rows)
        return [row, self.symbol(held, row)]

    def question(self) -> str:
        return (
            f"a text of up to {self.max_length} bytes. One upload tells little of it, but a text "
            "that is in many uploads, even one device's, can be read"
        )

    def meaning(self) -> dict[str, object]:
        # Another length cuts the same text to another string, and may change the rows.
        return {**super().meaning(), "max_length": self.max_length}
