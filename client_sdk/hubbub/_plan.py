"""A plan as apps have it: one that can be read from a file, and put into words."""

from __future__ import annotations

import os

from hubbub.core import plan
from hubbub.core.fields import PlanError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.resources.abc import Traversable


class Plan(plan.Plan):
    """What an app collects and how each answer is randomized. Get one from `Plan.load`."""

    @classmethod
    def load(cls, path: str | os.PathLike[str] | Traversable) -> Plan:
        """Read a lock from a path, or from `importlib.resources.files(...)` even inside a zip.

        Raises `PlanError` if it is missing or wrong.
        """
        source = os.fspath(path) if isinstance(path, os.PathLike) else str(path)
        try:
            if hasattr(path, "read_bytes"):
                lock = path.read_bytes()
            else:
                with open(os.fspath(path), "rb") as file:
                    lock = file.read()
        except (OSError, KeyError) as error:  # a zip's missing member is a KeyError before 3.10
            raise PlanError(
                f"{source}: {getattr(error, 'strerror', None) or 'No such file'}. Check the path, "
                "or make the lock with `hubbub plan hubbub.toml`."
            ) from None
        return cls(lock, source)

    def describe(self, short: bool = False) -> str:
        """Return what is collected and promised, as plain text for a privacy page or, if `short`,
        in at most six lines for a consent prompt.
        """
        from hubbub.core.consent_text import describe_short
        from hubbub.core.describe import describe

        return describe_short(self) if short else describe(self)
