"""A minimal client of local mode that follows docs/formats.md and shares no code with the SDK.

It works out the bytes in the lives, so they are not a recording of the code that they test. It
trusts its lock, and is given values that are already combined, in the form of a life's `covers`.
"""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from math import ceil, comb

import msgpack

KINDS = ["hour", "day", "week", "month"]
AGES = ["0", "1", "2", "3-5", "6-11", "12+", "unknown"]


def seal(lock, upload_id, period, segments, marks, values, below, following=None):
    """Return the fields of an upload. `below(n)` draws an integer from 0 to n - 1. An upload that
    is a check-in has the `following` that its period opened with.
    """
    reports = {}
    for index in following.carried(marks) if following else _drawn_metrics(lock, marks, below):
        if lock["metrics"][index].get("followed"):
            reports[index] = following.report(index, marks.get("check_in", 1), values, below)
        else:
            reports[index] = _report(lock, lock["metrics"][index], values, below)
    canonical = json.dumps(lock, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(canonical.encode()).digest()[:16]
    fields = [lock["format"], digest, upload_id, period, segments, reports]
    return fields if lock["format"] == 1 else [*fields, _code(marks)]


def follows_a_metric(lock, marks):
    """Return whether an upload with these marks is a check-in, the first or a later one."""
    due = marks.get("due", [])
    return any(each.get("followed") and _kind(lock, each) in due for each in lock["metrics"])


class Following:
    """The metrics and tickets that a device draws at a period's first check-in, and how many items
    its check-ins have covered.
    """

    def __init__(self, lock, marks, below):
        self._lock = lock
        self._drawn = _drawn_metrics(lock, marks, below)
        followed = [index for index in self._drawn if lock["metrics"][index].get("followed")]
        self._tickets = {index: _ticket(lock["metrics"][index], below) for index in followed}
        self._covered = dict.fromkeys(followed, 0)

    def carried(self, marks):
        if "follows" not in marks:
            return self._drawn
        kinds = {index: _kind(self._lock, self._lock["metrics"][index]) for index in self._tickets}
        return [index for index, kind in kinds.items() if kind == marks["follows"]]

    def report(self, index, check_in, values, below):
        metric = self._lock["metrics"][index]
        items, cap, symbols, _ = _token_sizes(metric)
        value = values.get(metric["name"], [])
        new = sorted(items.index(item) for item in (["true"] if value is True else value))
        covered, self._covered[index] = self._covered[index], self._covered[index] + len(new)
        for at in range(len(new) - 1):
            if covered + at < cap:
                other = at + below(len(new) - at)
                new[at], new[other] = new[other], new[at]
        said = {("pair", check_in, symbol): symbol for symbol in range(symbols)}
        for rank, item in enumerate(new, covered + 1):
            said["rank", rank] = item if rank <= cap else len(items)
        return said.get(self._tickets[index], symbols).to_bytes(1 if symbols < 256 else 2, "big")


class Device:
    """A device that sends early and counts itself. Its locks differ only in their labels, its
    clock is right, and all of its uploads arrive.
    """

    def __init__(self):
        self._sealed = []  # the start of each period
        self._release = None
        self._changed = set()

    def run(self, lock, now, values, upload_id, below):
        """Return the upload of a run at the Unix time `now`, or None if it makes none."""
        if self._release not in (None, lock["label"]):
            self._changed = set(KINDS)
        self._release = lock["label"]
        start = _start(lock["period"], now)
        if start in self._sealed:
            return None
        first = {
            kind
            for kind in KINDS
            if _is_made_of(kind, lock["period"])
            and all(_start(kind, each) != _start(kind, start) for each in self._sealed)
        }
        due = first & {metric.get("period", lock["period"]) for metric in lock["metrics"]}
        marks = {"due": due, "spanning": due & self._changed, "first": first - {"hour"}}
        marks["new"] = not self._sealed
        self._sealed.append(start)
        if "month" in first:
            born, today = (datetime.fromtimestamp(at, UTC) for at in (self._sealed[0], start))
            months = 12 * (today.year - born.year) + today.month - born.month
            marks["age"] = AGES[sum(months >= least for least in (1, 2, 3, 6, 12))]
        self._changed -= {kind for kind in KINDS for each in first if _is_made_of(each, kind)}
        segments = [segment["values"].index("other") for segment in lock["segments"]]
        return msgpack.packb(seal(lock, upload_id, start, segments, marks, values, below))


def _kind(lock, metric):
    return metric.get("period", lock["period"])


def _token_sizes(metric):
    """Return a followed metric's items and cap, and its numbers of symbols and of ranks."""
    items, cap = metric.get("items", ["true"]), metric.get("max_items", 1)
    more = cap < len(items)
    return items, cap, len(items) + more, cap + more


def _ticket(metric, below):
    _, _, symbols, ranks = _token_sizes(metric)
    a, b = map(int, metric["mechanism"]["odds"].split("/"))
    weights = {("rank", rank): a - b for rank in range(1, ranks + 1)}
    weights |= {("pair", k, symbol): b for k in range(1, 9) for symbol in range(symbols)}
    weights["silence"] = ranks * b
    return list(weights)[_weighted(list(weights.values()), below)]


def _is_made_of(longer, shorter):
    return KINDS.index(longer) >= KINDS.index(shorter) and (longer, shorter) != ("month", "week")


def _start(kind, now):
    hour = datetime.fromtimestamp(now, UTC).replace(minute=0, second=0)
    day = hour.replace(hour=0)
    starts = [hour, day, day - timedelta(days=day.weekday()), day.replace(day=1)]
    return int(starts[KINDS.index(kind)].timestamp())


def _code(marks):
    bits = [KINDS.index(kind) for kind in marks.get("due", [])]
    bits += [4 + KINDS.index(kind) for kind in marks.get("spanning", [])]
    bits += [8 + KINDS[1:].index(kind) for kind in marks.get("first", [])]
    bits += [11] if marks.get("new") else []
    age = AGES.index(marks["age"]) + 1 if "age" in marks else 0
    bits += [15] if marks.get("silent") else []
    bits += [19] if marks.get("follows") == "month" else []
    return sum(1 << bit for bit in bits) + (age << 12) + (marks.get("check_in", 1) - 1 << 16)


def _drawn_metrics(lock, marks, below):
    due = marks.get("due")
    if not due or marks.get("silent"):
        return []
    if lock["format"] == 1:
        count, tickets = lock["metrics_per_upload"], [each["tickets"] for each in lock["metrics"]]
    else:
        (draw,) = [each for each in lock["draws"] if set(each["due"]) == set(due)]
        count = draw["metrics_per_upload"]
        tickets = [draw["tickets"].get(each["name"], 0) for each in lock["metrics"]]
    owners = [index for index, held in enumerate(tickets) for _ in range(held)]
    if count == len(set(owners)):
        return sorted(set(owners))
    spacing = len(owners) // count
    return owners[below(spacing) :: spacing]


def _report(lock, metric, values, below):
    value, mechanism = values.get(metric["name"]), metric["mechanism"]
    if metric["type"] == "text":
        counting = max(16, ceil(2 * metric["max_length"] / 3))
        row = below(4 * counting)
        cell = _cell(value.encode(), row, 3 * counting) if value else 512
        return bytes([row]) + _subset(mechanism, 513, [cell], below)
    if metric["type"] == "set":
        return _subset(mechanism, *_set_symbols(metric, value or [], below), below)
    if metric["type"] == "joint":
        symbols, symbol = _joint_symbol(lock, metric, values)
    elif metric["type"] == "number":
        symbols, symbol = _level(metric, value, below)
    else:
        symbols, symbol = _plain_symbol(metric, value)
    if mechanism["name"] == "laplace":
        return _laplace(mechanism, symbols, symbol, below)
    return _subset(mechanism, symbols, [symbol], below)


def _plain_symbol(metric, value):
    """Return D and the held symbol of a flag, a choice or a histogram."""
    if metric["type"] == "flag":
        return 2, 0 if value else 1
    if metric["type"] == "choice":
        symbols = [*metric["items"], None]
        return len(symbols), symbols.index(value)
    edges = [float(edge) for edge in metric["buckets"]]
    symbols = len(edges) + 1 + ("default" not in metric)
    value = metric.get("default") if value is None else value
    return symbols, symbols - 1 if value is None else sum(edge < float(value) for edge in edges)


def _set_symbols(metric, value, below):
    items, most = metric["items"], metric["max_items"]
    held = sorted(items.index(item) for item in value)
    if len(held) > most:
        held = [held[position] for position in _choose(most, len(held), below)]
    return len(items) + most, held + [len(items) + dummy for dummy in range(most - len(held))]


def _joint_symbol(lock, joint, values):
    symbol = 0
    for part in joint["of"]:
        name, _, item = part.partition(":")
        (metric,) = [each for each in lock["metrics"] if each["name"] == name]
        if item:
            count, digit = 2, 0 if item in values.get(name, []) else 1
        else:
            count, digit = _plain_symbol(metric, values.get(name))
        symbol = symbol * count + digit
    return joint["combinations"], symbol


def _level(metric, value, below):
    symbols = metric["levels"] + ("default" not in metric)
    value = metric.get("default") if value is None else value
    if value is None:
        return symbols, symbols - 1
    low, high, value = (Fraction(float(each)) for each in (metric["min"], metric["max"], value))
    value = min(max(value, low), high)
    scale = max(each.denominator for each in (low, high, value))
    width = int((high - low) * scale)
    level, rest = divmod(int((value - low) * scale) * (metric["levels"] - 1), width)
    return symbols, level + (below(width) < rest)


def _cell(text, row, spelling_rows):
    def mix(x):
        x %= 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    depth = min(3 + 2 * len(text) * row // spelling_rows, 2 * len(text))
    state = mix(len(text))
    for nibble in text.hex()[:depth]:
        state = mix(state + int(nibble, 16))
    return mix(state + (row + 1) * 0x9E3779B97F4A7C15) >> 55


def _subset(mechanism, symbols, held, below):
    size, (top, bottom) = mechanism["size"], map(int, mechanism["odds"].split("/"))
    others = [symbol for symbol in range(symbols) if symbol not in held]
    weights = [
        comb(len(held), j)
        * comb(len(others), size - j)
        * (top if j >= mechanism["threshold"] else bottom)
        for j in range(min(len(held), size) + 1)
    ]
    overlap = _weighted(weights, below)
    subset = [held[position] for position in _choose(overlap, len(held), below)]
    subset += [others[position] for position in _choose(size - overlap, len(others), below)]
    width = 1 if symbols <= 256 else 2
    if ceil(symbols / 8) < size * width:
        return sum(1 << symbol for symbol in subset).to_bytes(ceil(symbols / 8), "little")
    return b"".join(symbol.to_bytes(width, "big") for symbol in sorted(subset))


def _laplace(mechanism, levels, level, below):
    (a, b), top = map(int, mechanism["step_odds"].split("/")), levels - 1
    weights = [
        b ** abs(i - level) * a ** (top - abs(i - level)) * (a if i in (0, top) else a - b)
        for i in range(levels)
    ]
    return bytes([_weighted(weights, below)])


def _weighted(weights, below):
    drawn = below(sum(weights))
    return next(at for at in range(len(weights)) if drawn < sum(weights[: at + 1]))


def _choose(count, among, below):
    chosen = set()
    for top in range(among - count, among):
        drawn = below(top + 1)
        chosen.add(top if drawn in chosen else drawn)
    return sorted(chosen)
