"""The cause of a TOML error, where a line and a column alone would not show it."""

import re
import unicodedata

# Text that is pasted from a web page or a word processor has characters that look like TOML's own.
# This says what to do about each Unicode category of them.
_FIXES = {
    "Zs": "Type an ordinary space in its place.",
    "Cf": "It is invisible, so type the line anew.",
    "Pi": 'Use straight quotes, like ".',
    "Pf": 'Use straight quotes, like ".',
}


def advice_on(text: str, error: str) -> str:
    """Return what to do about the `error` with which tomllib refused `text`."""
    if text.lstrip().startswith("{"):
        return "This looks like a lock; give its schema."
    if text.lstrip().startswith("```"):
        return "Remove the lines of ``` that were pasted with it."
    if re.search("\r(?!\n)", text):
        return "A line ends in a carriage return alone. Save it with Unix or Windows line endings."
    if character := _culprit(text, error):
        name = unicodedata.name(character, "unnamed character").lower()
        fix = _FIXES.get(unicodedata.category(character), "TOML allows it only between quotes.")
        return f"That line has the character U+{ord(character):04X}, {name}. {fix}"
    return "Correct the TOML there."


def _culprit(text: str, error: str) -> str | None:
    """Return the character beyond ASCII at the error, or a curly quote that left a string open."""
    place = re.search(r"\(at line (\d+), column (\d+)\)$", error)
    if not place:
        return None
    line, column = text.split("\n")[int(place[1]) - 1].removesuffix("\r"), int(place[2]) - 1
    if column < len(line):
        return None if line[column].isascii() else line[column]
    return next((each for each in line if unicodedata.category(each) in ("Pi", "Pf")), None)
