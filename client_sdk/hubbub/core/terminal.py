"""Showing other people's text in a terminal."""

import unicodedata

# Controls, format characters such as those that reverse text, surrogates, and line separators.
_ESCAPED = ("Cc", "Cf", "Cs", "Zl", "Zp")
_JOINERS = "\u200c\u200d"  # part of the spelling of Persian, Indic scripts and emoji


def printable(text: str) -> str:
    """Return the text on one line, with a visible escape for each character that could steer a
    terminal.

    It leaves rich's markup alone: print the result with `click.echo`, or as a `rich.text.Text`.
    """
    return "".join(
        character.encode("unicode_escape").decode()
        if unicodedata.category(character) in _ESCAPED and character not in _JOINERS
        else character
        for character in text
    )
