"""Rejection counts and notes: small hashes in the first shard, written even when Redis is full."""

import json
import time
from collections.abc import Callable, Mapping, Sequence

from hubbub_store._protocol import HISTORY, Note, Rejections
from hubbub_store._redis.keys import HOME
from hubbub_store._redis.nodes import Nodes, as_dict
from hubbub_store._redis.scripts import Command


async def count_rejections(nodes: Nodes, day: int, counts: Mapping[tuple[str, str], int]) -> None:
    """Add to one day's counts of rejected uploads, which are keyed by (app, reason)."""
    commands = (
        ("HINCRBY", HOME.rejections, f"{day}:{app}:{reason}", str(uploads))
        for (app, reason), uploads in counts.items()
    )
    await nodes.force(0, *commands)


async def rejections(nodes: Nodes) -> list[Rejections]:
    """Return the counts of rejected uploads for the last 35 days, sorted."""
    found = []
    for field, uploads in as_dict(await nodes.one(0, "HGETALL", HOME.rejections)).items():
        day, app, reason = field.decode().split(":", 2)
        if int(day) >= time.time() - HISTORY:
            found.append(Rejections(int(day), app, reason, int(uploads)))
    return sorted(found)


async def write(nodes: Nodes, notes: Sequence[Note]) -> None:
    """Save notes, as `Store.note` describes."""
    commands: list[Command] = []
    for topic, app, at, times, text in notes:
        field = f"{topic}\0{app}"
        commands.append(("HSET", HOME.notes, field, json.dumps([at, text])))
        commands.append(("HINCRBY", HOME.note_times, field, str(times)))
    await nodes.force(0, *commands)


async def read(nodes: Nodes, prefix: str) -> list[Note]:
    """Return the notes whose topic starts with `prefix`, sorted."""
    latest, times = map(
        as_dict, await nodes.run(0, ("HGETALL", HOME.notes), ("HGETALL", HOME.note_times))
    )
    found = []
    for field, value in latest.items():
        (topic, app), (at, text) = field.decode().split("\0"), json.loads(value)
        if topic.startswith(prefix):
            found.append(Note(topic, app, at, int(times.get(field, 0)), text))
    return sorted(found)


async def drop(nodes: Nodes, should_delete: Callable[[float, str], bool]) -> None:
    """Delete the counts and notes for whose time and app `should_delete` is true."""
    for field in await nodes.one(0, "HKEYS", HOME.rejections):
        day, app, _ = field.decode().split(":", 2)
        if should_delete(int(day), app):
            await nodes.one(0, "HDEL", HOME.rejections, field)
    for note in await read(nodes, ""):
        if should_delete(note.at, note.app):
            deletes = (
                ("HDEL", key, f"{note.topic}\0{note.app}") for key in (HOME.notes, HOME.note_times)
            )
            await nodes.force(0, *deletes)
