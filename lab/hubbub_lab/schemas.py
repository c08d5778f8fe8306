"""Schemas as files."""

from pathlib import Path

from hubbub import PlanError
from hubbub_analysis.schema import Schema, parse_schema
from hubbub_analysis.secure_schema import Read


def load_schema(path: str | Path) -> Schema:
    """Read a hubbub.toml, and the files that it names from beside it."""
    text = _read(Path(path), "Check the path, or write a schema with `hubbub init`.")
    return parse_schema(text, str(path), files_beside(Path(path)))


def files_beside(schema: Path) -> Read:
    """Return a function that reads a file which the schema at this path names."""
    return lambda name: _read(schema.parent / name, f"Its path is relative to {schema}.")


def _read(path: Path, fix: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PlanError(f"{path}: {error.strerror}. {fix}") from None
