"""Keeping addresses, headers and bodies out of the logs of aiohttp and asyncio.

Both put the peer in their messages, and an exception's text may quote the request. So nothing of
a record is kept but what the source code fixes: the exception's type, and where it was raised.
"""

import logging
import traceback

from aiohttp.http import HttpProcessingError
from aiohttp.web import RequestPayloadError

_LIBRARY_LOGGERS = (
    "aiohttp.access",
    "aiohttp.internal",
    "aiohttp.server",
    "aiohttp.web",
    "asyncio",
)
# Anyone on the internet can cause these at will, and an operator can do nothing about them.
_SENDERS_FAULTS = (HttpProcessingError, RequestPayloadError, ConnectionError, TimeoutError)


def scrub_library_logs() -> None:
    """Make the loggers of aiohttp and asyncio withhold any text that could name a sender."""
    for name in _LIBRARY_LOGGERS:
        logging.getLogger(name).addFilter(_scrub)


def _scrub(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, _SENDERS_FAULTS):
        return False
    what = type(error).__name__ if error else "A message"
    if isinstance(error, OSError) and error.errno:
        what += f" (errno {error.errno})"
    frames = traceback.format_tb(error.__traceback__) if error else []
    record.msg = (
        f"{what} from {record.name}, {record.filename}:{record.lineno}. Its text is withheld, "
        f"since it may name a sender.\n{''.join(frames)}"
    ).rstrip()
    record.args = record.exc_info = record.exc_text = record.stack_info = None
    return True
