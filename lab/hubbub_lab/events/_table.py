"""A file's text as a header and batches of rows, whatever its format."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hubbub_lab.events._problems import EventsError

DEVICE, TIME, RUN, RELEASE = "device", "time", "run", "release"
REMARKS = ("```", "# ", "//")  # how a line starts that is there for people
_GZIP = b"\x1f\x8b"
_BATCH_ROWS = 2000
_BATCH_SIZE = 1 << 20  # in characters, each cell counting as one more

Row = tuple[int, list[str]]  # its line, and its cells


class TextTable(NamedTuple):
    """A file's header and rows. In JSON lines the header grows as keys appear, so a row may be
    shorter than the header.
    """

    header_line: int
    header: list[str]
    rows: Iterator[Row]
    decimal: str | None = None  # the mark that the format itself has


def header_key(name: str) -> str:
    """Return a column's name in lower case and with uniform spacing, for comparing headings."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@contextmanager
def text_lines(path: str | Path) -> Iterator[Iterator[str]]:
    """Open a UTF-8 file, gzipped or not, and yield an iterator of its lines. It is read once from
    its start, so it may be a pipe. Raises `EventsError`.
    """
    try:
        with open(path, "rb") as file:
            plain = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            with io.TextIOWrapper(plain, "utf-8-sig", newline="") as text:
                yield text
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise EventsError(f"is a damaged gzip file ({error}). Export or copy it again.") from None
    except OSError as error:
        raise EventsError(f"{error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise EventsError('is not UTF-8 text. Save it as "CSV UTF-8".') from None


def batches(table: TextTable) -> Iterator[list[Row]]:
    """Yield the rows in batches of bounded size, each row padded to the header's present length."""
    while True:
        batch, size = [], 0
        for row in table.rows:
            batch.append(row)
            size += len("".join(row[1])) + len(row[1])
            if size > _BATCH_SIZE or len(batch) == _BATCH_ROWS:
                break
        if not batch:
            return
        if len(batch[0][1]) < len(table.header):
            for _, cells in batch:
                cells += [""] * (len(table.header) - len(cells))
        yield batch
