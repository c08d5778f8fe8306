"""Schemas as files."""

from pathlib import Path

from hubbub import PlanError
from hubbub_analysis.schema import Schema, parse_schema


def load_schema(path: str | Path) -> Schema:
    """Read a hubbub.toml, and the files that it names from beside it."""

    def beside(name: str) -> bytes:
        return _read(Path(path).parent / name, f"Its path is relative to {path}.")

    text = _read(Path(path), "Check the path, or write a schema with `hubbub init`.")
    return parse_schema(text, str(path), beside)


def _read(path: Path, fix: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PlanError(f"{path}: {error.strerror}. {fix}") from None
