"""Sending a shard's commands to the node that has it, with a time-out and without retries.

redis-py's cluster client sends a failed command again, on any connection. That could run a write
twice, and WAIT vouches only for its own connection. So this routes over redis-py's plain pools.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import hiredis
import msgpack
from redis import exceptions
from redis.asyncio import Connection, ConnectionPool, SSLConnection
from redis.crc import key_slot

from hubbub_store._protocol import StoreError
from hubbub_store._redis import scripts
from hubbub_store._redis.failures import DEMOTED, explain
from hubbub_store._redis.keys import KEYS
from hubbub_store._redis.scripts import Command
from hubbub_store._redis.url import Address, Location

# Seconds for a round trip, connecting included. The collector waits longer, so that it still hears
# from the other shards when one stalls.
TIMEOUT = 4.0
REPLICA_TIMEOUT = 2.0
_CONNECTIONS = 32  # to each node
_FAILURES = (exceptions.RedisError, OSError)


class Nodes:
    """The connections to one Redis, or to the nodes of a cluster."""

    def __init__(self, location: Location, wait_replicas: int) -> None:
        self.name = location.name
        self.address = location.address
        self.shards = len(KEYS) if location.cluster else 1
        self.wait_replicas = wait_replicas
        self.bucket_levels = 1  # the most that append.lua has asked for so far
        self._location = location
        self._pools: dict[Address, tuple[ConnectionPool, asyncio.Semaphore]] = {}
        self._known = set(location.seeds)
        self._owners = {} if location.cluster else {0: location.seeds[0]}
        self._finding = asyncio.Lock()

    async def one(self, shard: int, *command: bytes | str | int | float) -> Any:
        """Send one command to a shard's node, and return the reply."""
        return (await self.run(shard, command))[0]

    async def force(self, shard: int, *commands: Command) -> Any:
        """Run small commands together, even at the memory limit, and return the last reply.

        Each must have exactly one key, as its first argument.
        """
        keys = dict.fromkeys(cast(bytes, command[1]) for command in commands)
        return await self.one(shard, *scripts.FORCE(list(keys), pack(commands)))

    async def durably(self, shard: int, command: Command) -> Any:
        """Run a write, and raise unless it reaches as many replicas as were asked for."""
        if not self.wait_replicas:
            return await self.one(shard, *command)
        wait = ("WAIT", self.wait_replicas, int(REPLICA_TIMEOUT * 1000))
        reply, replicas = await self.run(shard, command, wait)
        if replicas < self.wait_replicas:
            await self._reconnect(shard)  # a master that is cut off may have been replaced
            raise StoreError(
                f"{self.name}: {replicas} of {self.wait_replicas} replicas confirmed a write. "
                "Check the replicas, or wait for fewer.",
                "the store has too few replicas",
            )
        return reply

    async def run(self, shard: int, *commands: Command) -> list[Any]:
        """Send commands in one round trip, on one connection, and return their replies.

        Only the first command may be a write or a script.
        """
        try:
            async with asyncio.timeout(TIMEOUT):
                try:
                    return await self._send(await self.owner(shard), commands)
                except DEMOTED:  # after a failover, the address leads to another node
                    await self._reconnect(shard)
                    return await self._send(await self.owner(shard), commands)
                except exceptions.MovedError as moved:  # so it has not run
                    if not self._location.cluster:
                        raise
                    host = moved.host or (await self.owner(shard))[0]
                    self._owners[shard] = owner = (host, moved.port)
                    return await self._send(owner, commands)
        except _FAILURES as error:
            if isinstance(error, TimeoutError):  # its other connections may be as dead
                await self._reconnect(shard)
            self._doubt(shard)
            raise explain(error, self._location, TIMEOUT) from None

    async def ask(self, shard: int, *command: str) -> Any:
        """Send a command that a managed Redis may forbid. Return the reply, or None if it does."""
        try:
            async with asyncio.timeout(TIMEOUT):
                return (await self._send(await self.owner(shard), [command]))[0]
        except exceptions.ResponseError:
            return None
        except _FAILURES as error:
            raise explain(error, self._location, TIMEOUT) from None

    async def owner(self, shard: int) -> Address:
        """Return the address of a shard's master, asking the cluster if it is not known."""
        if shard not in self._owners:
            async with self._finding:
                if shard not in self._owners:
                    await self._find_owners()
        if shard not in self._owners:
            raise exceptions.ClusterDownError("no node serves one of the slots")
        return self._owners[shard]

    def last_owner(self, shard: int) -> Address | None:
        """Return the address that `owner` last found for a shard, without asking the cluster."""
        return self._owners.get(shard)

    def _doubt(self, shard: int) -> None:
        if self._location.cluster:
            self._owners.pop(shard, None)

    async def _reconnect(self, shard: int) -> None:
        """Give up the connections to a shard's node, each as soon as it is idle."""
        address = self._owners.get(shard)
        self._doubt(shard)
        if address in self._pools:
            pool, _ = self._pools.pop(address)
            with suppress(*_FAILURES):
                await pool.disconnect(inuse_connections=False)

    async def _find_owners(self) -> None:
        """Believe the first node to answer. If it is out of date, a redirection will say so."""

        async def ask(address: Address) -> tuple[Address, Any]:
            try:
                return address, (await self._send(address, [("CLUSTER", "SLOTS")]))[0]
            except _FAILURES as error:
                return address, error

        asking = [asyncio.create_task(ask(address)) for address in self._known]
        try:
            for answer in asyncio.as_completed(asking):
                asked, ranges = await answer
                if ranges and not isinstance(ranges, Exception):
                    break
        finally:
            for task in asking:
                task.cancel()
        if isinstance(ranges, Exception):
            raise ranges
        self._known = set(self._location.seeds)
        for first, last, *nodes in ranges:
            addresses = [((node[0] or b"").decode() or asked[0], node[1]) for node in nodes]
            self._known.update(addresses)
            for shard, keys in enumerate(KEYS):
                if first <= key_slot(keys.state) <= last:
                    self._owners.setdefault(shard, addresses[0])

    async def _send(self, address: Address, commands: Sequence[Command]) -> list[Any]:
        if address not in self._pools:
            self._pools[address] = (self._new_pool(address), asyncio.Semaphore(_CONNECTIONS))
        pool, turn = self._pools[address]
        async with turn:
            connection = await pool.get_connection()  # type: ignore[no-untyped-call]
            try:
                replies = await _exchange(connection, commands)
                if isinstance(replies[0], exceptions.NoScriptError):
                    (_, sha, *rest), *others = commands
                    whole = ("EVAL", scripts.SOURCES[str(sha)], *rest)
                    replies = await _exchange(connection, [whole, *others])
            except BaseException:
                await connection.disconnect(nowait=True)  # or a late reply would answer another
                raise
            finally:
                if pool is not self._pools.get(address, (None,))[0]:
                    await connection.disconnect(nowait=True)
                await pool.release(connection)
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies

    def _new_pool(self, address: Address) -> ConnectionPool:
        return ConnectionPool(
            SSLConnection if self._location.tls else Connection,
            max_connections=2**31,
            host=address[0],
            port=address[1],
            protocol=2,
            socket_timeout=None,
            socket_connect_timeout=TIMEOUT,
            socket_keepalive=True,
            **self._location.options,
        )

    async def close(self) -> None:
        """Close every connection."""
        for pool, _ in self._pools.values():
            with suppress(*_FAILURES):
                await pool.disconnect()


async def _exchange(connection: Connection, commands: Sequence[Command]) -> list[Any]:
    # redis-py's asyncio client packs in Python, which is slow for a script with a key for each id.
    # hiredis's type stub wrongly allows only a tuple of one item.
    packed = [hiredis.pack_command(command) for command in commands]  # type: ignore[arg-type]
    await connection.send_packed_command(packed, check_health=False)
    replies: list[Any] = []
    for _ in commands:
        try:
            replies.append(await connection.read_response())
        except exceptions.ResponseError as error:
            replies.append(error)
    return replies


def pack(*values: object) -> bytes:
    """Encode values as one argument for Lua's `cmsgpack.unpack`, which has no binary type."""
    return b"".join([msgpack.packb(value, use_bin_type=False) for value in values])


def as_dict(flat: list[Any]) -> dict[bytes, bytes]:
    """Turn a Redis reply in which keys and values alternate into a dict."""
    return dict(zip(flat[::2], flat[1::2], strict=True))
