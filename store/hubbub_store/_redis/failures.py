"""Turning what redis-py raises into an error that names the cause and the fix."""

import re

from redis import exceptions

from hubbub_store._protocol import StoreError, Unavailable
from hubbub_store._redis.url import Location

ACL_RULES = (
    "~hubbub:* +@read +@write +@scripting +@connection -@dangerous +time +info +wait +cluster|slots"
)
# What a node says when it is not the master. The command has not run.
DEMOTED = (exceptions.ReadOnlyError, exceptions.MasterDownError)
# Inside a script, a forbidden command is an ordinary error. Redis 7.0 words it in the first way,
# and later versions and Valkey in the second.
_FORBIDDEN_IN_SCRIPT = re.compile("The user executing the script can't|ACL failure in script")
_DOWN = "not answering"
# The errors, what the store then is, whether that may pass by itself, and what to do.
_KNOWN = (
    (exceptions.AuthenticationError, _DOWN, False, "Check the user and the password in the URL."),
    (
        exceptions.OutOfMemoryError,
        "full",
        False,
        "Redis is full. Run an aggregator, or raise maxmemory.",
    ),
    (DEMOTED, "read-only", True, "This is a replica. Give --store its master."),
    (exceptions.BusyLoadingError, "starting", True, "It answers once its data is loaded."),
    (exceptions.ClusterDownError, _DOWN, True, "Check that every slot has a master that is up."),
    (
        (exceptions.AskError, exceptions.TryAgainError),
        _DOWN,
        True,
        "A slot is moving. Try again shortly.",
    ),
    (exceptions.ResponseError, "not writable", False, "See Redis's log."),
    (
        Exception,
        _DOWN,
        True,
        "Check that Redis is running there, and whether it needs TLS (rediss://).",
    ),
)


def explain(error: Exception, location: Location, timeout: float) -> StoreError:
    """Turn an error of redis-py's into a `StoreError` with advice, and without the password."""
    said = f"no answer in {timeout:g} seconds" if isinstance(error, TimeoutError) else str(error)
    if password := location.options["password"]:
        said = said.replace(password, "***")
    state, passing, advice = next(rest for kind, *rest in _KNOWN if isinstance(error, kind))
    if "cluster support disabled" in said:
        advice = "This is not a cluster. Remove +cluster from the URL."
    elif isinstance(error, exceptions.MovedError) and not location.cluster:
        passing, advice = (
            False,
            "This is a cluster. Use redis+cluster://, or rediss+cluster:// for TLS.",
        )
    elif isinstance(error, exceptions.NoPermissionError) or _FORBIDDEN_IN_SCRIPT.search(said):
        advice = f"Give the user these rules: {ACL_RULES}"
    elif "certificate verify failed" in said:
        passing, advice = False, "Name its authority with the URL option ssl_ca_certs."
    kind = Unavailable if passing else StoreError
    return kind(f"{location.name}: {said.rstrip('.'):.300}. {advice}", f"the store is {state}")
