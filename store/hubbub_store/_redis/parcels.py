"""Reading parcels, which are a hash beside a sorted set of its keys."""

from hubbub_store._protocol import TAKE_BYTES, ParcelPage, end_of_prefix
from hubbub_store._redis import scripts
from hubbub_store._redis.keys import KEYS
from hubbub_store._redis.nodes import Nodes, as_dict


async def read_parcels(
    nodes: Nodes,
    shard: int,
    digest: bytes,
    prefix: bytes,
    after: bytes,
    limit: int,
    keys_only: bool,
) -> ParcelPage:
    """Read one page of a plan's parcels, as `Store.read_parcels` describes."""
    own, end = KEYS[shard], end_of_prefix(prefix)
    bounds = (b"[" + prefix if after < prefix else b"(" + after, b"(" + end if end else b"+")
    declared = (own.state, *own.parcels(digest))
    command = scripts.PARCELS(declared, *bounds, limit, TAKE_BYTES, int(keys_only))
    revision, *flat = await nodes.one(shard, *command)
    return ParcelPage(revision, as_dict(flat))
