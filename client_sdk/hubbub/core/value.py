"""Small immutable values, since importing `dataclasses` would cost every host app milliseconds."""

from __future__ import annotations


class Value:
    """Compared, hashed and shown by its attributes, which only its constructor sets."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.stored().items())
        return f"{type(self).__name__}({shown})"

    def stored(self) -> dict[str, object]:
        """Return the constructor's arguments, in JSON's types."""
        return {
            name: sorted(value) if isinstance(value, frozenset) else value
            for name, value in vars(self).items()
        }
