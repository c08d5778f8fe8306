"""Looking at the app's objects without running their code.

Ordinary attribute access, `isinstance` and iteration can all call into a subclass or a lazy proxy.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Unsure(Exception):
    """The answer can't be known without running the app's code."""


def stored(thing: object, name: str, default: object = None) -> Any:
    """Return an attribute that is plain data, or `default` if there is none.

    Raises Unsure if the attribute is computed, as a property is.
    """
    inherited = next((vars(cls)[name] for cls in type(thing).__mro__ if name in vars(cls)), default)
    if hasattr(type(inherited), "__get__"):
        raise Unsure
    return _own_attributes(thing).get(name, inherited)


def stored_list(thing: object, name: str) -> list[Any]:
    """Return the elements of an attribute that is a plain collection, or raise Unsure."""
    return plain_list(stored(thing, name, ()))


def plain_list(elements: Any) -> list[Any]:
    """Copy a list, tuple or set. Raises Unsure for anything else, which may be lazy."""
    if type(elements) not in (list, tuple, set, frozenset):
        raise Unsure
    return list(elements)


def stored_dict(thing: object, name: str) -> dict[str, Any]:
    """Return the entries that a dict attribute holds already, or raise Unsure if it is no dict."""
    entries = stored(thing, name, {})
    if not issubclass(type(entries), dict):
        raise Unsure
    return dict(dict.items(entries))


def is_a(thing: object, modules: tuple[str, ...], *class_names: str) -> bool:
    """Tell whether `thing` is an instance of one of these classes, without importing `modules`."""
    return any(
        cls.__module__ in modules and cls.__name__ in class_names for cls in type(thing).__mro__
    )


def overrides(thing: object, modules: tuple[str, ...], *methods: str) -> bool:
    """Tell whether any of these methods of `thing` is defined outside the library's `modules`."""
    outside = [vars(cls) for cls in type(thing).__mro__ if cls.__module__ not in modules]
    return any(name in names for names in (*outside, _own_attributes(thing)) for name in methods)


def _own_attributes(thing: object) -> dict[str, Any]:
    attributes: dict[str, Any] = object.__getattribute__(thing, "__dict__")
    return attributes
