"""What any text tends to look like, as the chance of each next nibble.

It knows no language: only that text is UTF-8, is seldom control characters, and tends to stay in
one script or class of character. Every valid string has a chance, so this only orders the search.
"""

import string
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hubbub_analysis.arrays import Floats

_LOWER, _UPPER, _DIGITS = string.ascii_lowercase, string.ascii_uppercase, string.digits
_SEPARATORS = " -_./:"
_CLASSES = [
    *(list(each.encode()) for each in (_LOWER, _UPPER, _DIGITS, _SEPARATORS)),
    [ord(each) for each in string.punctuation if each not in _SEPARATORS],
    [*range(0x20), 0x7F],
    list(range(0xC2, 0xF5)),  # the first bytes of longer characters
]
# The weight of each class above: at the start, then after each class.
_FOLLOWS = np.array(
    [
        [45, 18, 4, 3, 2, 0.3, 28],
        [84, 2, 2, 7, 1, 0.1, 4],
        [55, 34, 3, 4, 1, 0.1, 3],
        [15, 4, 56, 20, 3, 0.1, 2],
        [56, 14, 12, 5, 3, 0.1, 10],
        [45, 12, 15, 10, 14, 0.5, 4],
        [35, 10, 10, 5, 15, 20, 5],
        [14, 1, 1, 5, 1, 0.1, 8],
    ]
)
# First bytes that take turns within a script: Greek, Cyrillic, Armenian, Arabic, Japanese and
# Chinese, Korean.
_SCRIPTS = [(0xCE, 0xCF), (0xD0, 0xD1), (0xD5, 0xD6), (0xD8, 0xDB), (0xE3, 0xE9), (0xEA, 0xED)]
_SAME_SCRIPT = 70
_LAST_LATIN = 0xCD  # accented letters sit among ASCII ones
_SECOND_BYTES = {0xE0: (0xA0, 0xC0), 0xED: (0x80, 0xA0), 0xF0: (0x90, 0xC0), 0xF4: (0x80, 0x90)}
START = 0

# The first byte of the latest character (for ASCII, of its class), and the bytes that it lacks.
_Context = tuple[int | None, int]


def _continuations(first: int) -> int:
    return (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)


def _next_bytes(first: int | None, lacking: int) -> tuple[Floats, list[_Context]]:
    """Each next byte's weight, and the context after it."""
    weights = np.zeros(256)
    if first is not None and lacking:
        is_second = lacking == _continuations(first)
        weights[slice(*_SECOND_BYTES.get(first if is_second else 0, (0x80, 0xC0)))] = 1
        return weights, [(first, lacking - 1)] * 256
    after: list[_Context] = [(None, 0)] * 256
    previous = next((at + 1 for at, members in enumerate(_CLASSES) if first in members), 0)
    is_latin = first is not None and 0xC0 < first <= _LAST_LATIN
    for members, weight in zip(_CLASSES, _FOLLOWS[1 if is_latin else previous], strict=True):
        weights[members] = weight / len(members)
        for byte in members:
            after[byte] = (members[0], 0) if byte < 0x80 else (byte, _continuations(byte))
    if first is not None and first > _LAST_LATIN:
        low, high = next((each for each in _SCRIPTS if each[0] <= first <= each[1]), (first, first))
        weights[low : high + 1] += _SAME_SCRIPT / 2 / (high + 1 - low)
        weights[first] += _SAME_SCRIPT / 2
    return weights, after


@cache
def automaton() -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Return two [state, nibble] tables: the nibble's log probability, and the next state.

    Each context has 17 states: one before a byte, and one after each high nibble.
    """
    contexts: list[_Context] = [(None, 0)]
    index = {contexts[0]: START}
    chances, following = [], []
    for context in contexts:  # grows as new ones are met
        weights, after = _next_bytes(*context)
        for each in after:
            if each not in index:
                index[each] = 17 * len(contexts)
                contexts.append(each)
        by_nibble = weights.reshape(16, 16)
        chances += [by_nibble.sum(axis=1), *by_nibble]
        following += [*range(index[context] + 1, index[context] + 17), *map(index.get, after)]
    table = np.array(chances)
    table /= np.maximum(table.sum(axis=1, keepdims=True), 1e-30)
    logs = np.log(table, out=np.full_like(table, -np.inf), where=table > 0)
    return logs.astype(np.float32), np.array(following, dtype=np.intp).reshape(-1, 16)
