"""Outside text, such as a string found in reports, made safe to read."""

_OPEN = "⟨"
_JOINERS = "\u200c\u200d"  # part of the spelling of Persian words and of many emoji


def visible(text: str) -> str:
    """Spell out what would be invisible or would reorder its neighbours, as in ⟨U+202E⟩.

    The opening bracket is spelled out too, so different texts stay different.
    """
    if text.isprintable() and _OPEN not in text:
        return text
    return "".join(
        character
        if (character.isprintable() and character != _OPEN)
        or (character in _JOINERS and not before.isascii())
        else f"{_OPEN}U+{ord(character):04X}⟩"
        for before, character in zip(" " + text, text, strict=False)
    )
