"""Writing a digest so that outside text stays text.

An item's name comes from a schema, and a text metric's from any device. Each such name goes in a
code span, in which neither Markdown nor a chat server applies formatting.
"""

import html
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hubbub_dashboards._visible import visible

_LONGEST_QUOTE = 400
_ZERO_WIDTH_SPACE = "\u200b"
# Chat servers may find a mention, a channel or a web address even within a code span.
_STARTS_A_LINK = re.compile(r"[@#~](?=\S)|:(?=//)|\.(?=[^\W\d_]{2})")


class Quoted(NamedTuple):
    """Text that Hubbub did not write, or that has such text in it."""

    text: str


Line = Sequence[str | Quoted]


class Section(NamedTuple):
    title: Line
    points: list[Line]


def as_markdown(sections: Sequence[Section]) -> str:
    """Write a digest as Markdown."""
    return _write(sections, "**", _code_span)


def as_chat_message(sections: Sequence[Section]) -> dict[str, object]:
    """Write a digest as the JSON object that a Slack or Mattermost webhook takes."""

    def quote(text: str) -> str:
        return _STARTS_A_LINK.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", _code_span(text))

    # Both read <!channel> and <@someone> as mentions wherever they stand.
    text = html.escape(_write(sections, "*", quote), quote=False)
    return {"text": text, "unfurl_links": False, "unfurl_media": False}


def _write(sections: Sequence[Section], bold: str, quote: Callable[[str], str]) -> str:
    def written(line: Line) -> str:
        return "".join(quote(it.text) if isinstance(it, Quoted) else it for it in line)

    return "\n\n".join(
        "\n".join([f"{bold}{written(title)}{bold}", *(f"- {written(it)}" for it in points)])
        for title, points in sections
    )


def _code_span(text: str) -> str:
    """Quote `text` on one line. Slack has no escape for a backtick, so one is spelled out."""
    shown = visible(text).replace("`", "⟨U+0060⟩")
    return f"`{shown[:_LONGEST_QUOTE]}{'…' * (len(shown) > _LONGEST_QUOTE)}`"
