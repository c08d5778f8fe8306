"""Changing the commands in the text of a schema, and leaving the rest of it as it was written."""

import re

import tomlkit
from tomlkit.items import Array

from hubbub.core.metrics.base import OTHER

_KEPT_LINE = re.compile(r"^\s*(.*?),?\s*#\s*keep\b", re.MULTILINE)


class CommandList:
    """The set `commands` in a schema's text. The schema must be valid, and have that set."""

    def __init__(self, text: str) -> None:
        self._has_crlf = "\r\n" in text
        self._document = tomlkit.parse(text.replace("\r\n", "\n"))
        self._table = self._document["metrics"]["commands"]
        self._items: Array = self._table["items"]

    def missing(self, commands: list[str]) -> list[str]:
        """Return those of the parser's `commands` that the set lacks."""
        return [command for command in commands if command not in self._items]

    def gone(self, commands: list[str]) -> list[str]:
        """Return the items that are not among the parser's `commands`, nor marked `# keep`."""
        kept = _KEPT_LINE.findall(self._items.as_string())
        return [
            str(item)
            for item in self._items
            if item not in (*commands, OTHER) and not any(item.as_string() in line for line in kept)
        ]

    def edited(self, added: list[str], removed: list[str]) -> str:
        """Change the list, lower a `max_items` that it has shrunk below, and return the text."""
        for command in added:
            self._items.append(command)
        for command in removed:
            self._items.remove(command)
        if "max_items" in self._table:
            count = len({*self._items, *([OTHER] if self._table.get("other") else [])})
            if self._table["max_items"] > count:
                self._table["max_items"] = count
        text = self._document.as_string()
        return text.replace("\n", "\r\n") if self._has_crlf else text
