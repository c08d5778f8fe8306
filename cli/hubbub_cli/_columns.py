"""Tables and paragraphs as plain lines, which stay whole in a pipe or a narrow terminal."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from hubbub.core.terminal import printable


def paragraph(text: str, indent: str = "") -> list[str]:
    """Wrap `text` into lines, with its control characters made harmless."""
    return textwrap.wrap(printable(text), 96, initial_indent=indent, subsequent_indent=indent)


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lay `rows` out as a table. The first `left` columns are aligned left, and the rest right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        padding = " " * (widths[at] - cell_len(cell))
        return cell + padding if at < left else padding + cell

    return ["".join(f"  {padded(*each)}" for each in enumerate(row)).rstrip() for row in rows]
