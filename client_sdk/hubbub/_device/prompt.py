"""What a device does around the consent prompt. The prompt's words are in `dialog.py`.

Under opt-out the client is already on when the prompt opens. No run of the app may send while it
is open. Without a yes, what was gathered is erased, or the next run would send it.
"""

from __future__ import annotations

from contextlib import ExitStack, contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hubbub._device.uploader import Uploader


@contextmanager
def sending_paused(uploader: Uploader) -> Iterator[None]:
    """Keep every run of the app from sending during the block. This run stays paused after it,
    until the user opts in.
    """
    uploader.paused = True
    with ExitStack() as note:
        with suppress(OSError):
            note.enter_context(uploader.notes.prompt_open())
        yield


def clean_up_after_prompt(uploader: Uploader, wait: float) -> None:
    """Erase what was gathered unless the user agreed, and let other runs send again."""
    _erase_unless_agreed(uploader, wait)
    uploader.notes.clear_prompt()


def clean_up_after_killed_prompt(uploader: Uploader, wait: float) -> None:
    """Clean up for another run, if one was killed while its prompt was open."""
    if not uploader.paused:
        uploader.notes.clear_prompt(first=lambda: _erase_unless_agreed(uploader, wait))


def _erase_unless_agreed(uploader: Uploader, wait: float) -> None:
    if uploader.device.consent.standing()[0] != "in":
        uploader.erase(wait)
