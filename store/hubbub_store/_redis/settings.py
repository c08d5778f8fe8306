"""What a Redis's own settings mean for Hubbub."""

from hubbub_store._protocol import StoreError
from hubbub_store._redis.nodes import Nodes, as_dict

_OLDEST = 7
_COMPACT_SET = 512


async def _info(nodes: Nodes, shard: int) -> dict[str, str]:
    lines = (await nodes.ask(shard, "INFO") or b"").decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


async def check_server(nodes: Nodes) -> None:
    """Raise `StoreError` if Redis is too old, or is a cluster and the URL does not say so."""
    info = await _info(nodes, 0)
    version = info.get("redis_version", str(_OLDEST))
    if int(version.split(".")[0]) < _OLDEST:
        raise StoreError(f"{nodes.name}: this is Redis {version}. Hubbub needs {_OLDEST} or later.")
    if info.get("cluster_enabled") == "1" and nodes.shards == 1:
        raise StoreError(
            f"{nodes.name}: this is a cluster. Use redis+cluster://, or rediss+cluster:// for TLS."
        )


async def warnings(nodes: Nodes) -> list[str]:
    """Describe the risky settings of every master.

    Most come from INFO, which works even where CONFIG is forbidden.
    """
    found: dict[str, None] = {}
    shard_of_node = {nodes.last_owner(shard): shard for shard in range(nodes.shards)}
    for shard in shard_of_node.values():
        info = await _info(nodes, shard)
        asked = await nodes.ask(shard, "CONFIG", "GET", "appendfsync", "set-max-intset-entries")
        config = {key.decode(): value.decode() for key, value in as_dict(asked or []).items()}
        found |= dict.fromkeys(_judge(info | config, nodes.wait_replicas))
    return list(found)


def _judge(settings: dict[str, str], wait_replicas: int) -> list[str]:
    found = []
    policy = settings.get("maxmemory_policy")
    if policy is None:
        found.append(
            "Redis does not show its settings. Check that it has appendonly yes and "
            "maxmemory-policy noeviction."
        )
    elif policy.startswith("allkeys"):
        found.append(
            f"Redis has maxmemory-policy {policy}, so when it is full it deletes tallies and ids. "
            "Set maxmemory-policy noeviction."
        )
    elif policy != "noeviction":
        found.append(
            f"Redis has maxmemory-policy {policy}. That spares Hubbub's keys, but suggests a "
            "cache, which may be flushed. Set maxmemory-policy noeviction."
        )
    if settings.get("aof_enabled") == "0":
        found.append(
            "Redis has appendonly no, so a restart loses every upload since its last snapshot, "
            "if it has one. Set appendonly yes and appendfsync always."
        )
    elif (fsync := settings.get("appendfsync", "always")) != "always":
        found.append(
            f"Redis has appendfsync {fsync}, so a crash can lose the uploads of its last "
            "seconds. Set appendfsync always."
        )
    replicas = int(settings.get("connected_slaves", wait_replicas))
    if replicas < wait_replicas:
        found.append(
            f"Redis has {replicas} replicas, and each upload waits for {wait_replicas}. None will "
            "be accepted until there are enough."
        )
    if int(settings.get("set-max-intset-entries", _COMPACT_SET)) < _COMPACT_SET:
        found.append(
            f"Redis has set-max-intset-entries below {_COMPACT_SET}, so ids can take five times "
            f"the memory. Set it to {_COMPACT_SET}."
        )
    return found
