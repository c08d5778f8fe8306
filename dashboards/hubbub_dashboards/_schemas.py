"""The JSON Schemas of what the query API returns."""

from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.registry import KINDS


def ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def typed(kind: str, description: str = "", **keys: object) -> Json:
    """A trailing "?" allows null."""
    types = [kind.removesuffix("?"), "null"] if kind.endswith("?") else kind
    return {"type": types, **({"description": description} if description else {}), **keys}


def _list(of: Json, description: str = "") -> Json:
    return typed("array", description, items=of)


def _object(required: Json, optional: Json | None = None, kind: str = "object") -> Json:
    properties = required | (optional or {})
    return typed(kind, properties=properties, required=list(required), additionalProperties=False)


def _interval(description: str, number: str = "number") -> Json:
    bounded = dict.fromkeys(("value", "low", "high"), typed(number))
    return {**_object(bounded, kind="object?"), "description": description}


_TEXT, _COUNT = typed("string"), typed("integer", minimum=0)
_SHARE = typed("number", minimum=0, maximum=1)
_TYPE = typed("string", enum=list(KINDS))
_PERIOD = typed("string", enum=["hour", "day", "week", "month"])
_HEAD = {
    "app": _TEXT,
    "metric": _TEXT,
    "type": _TYPE,
    "confidence": _SHARE,
    "suppressed": typed("boolean", "There are too few reports, so no estimate is given."),
    "provisional": typed("boolean", "Uploads for the latest period are still arriving."),
    "warnings": _list(_TEXT, "What to know before relying on the figures."),
}
_QUANTILE = _interval("Bounds are bucket edges; null is unbounded.", "number?")

SCHEMAS = {
    "Item": _object(
        {
            "name": _TEXT,
            "share": {**_SHARE, "description": "The best figure to show, as a share of uploads."},
            "low": _SHARE,
            "high": _SHARE,
            "unbiased": typed("number", "May lie outside 0 to 1. Use it for sums and averages."),
            "std_error": typed("number"),
            "uploads": typed("integer", "The uploads whose plan lists the item."),
        },
        {
            "rank_low": typed("integer", "The best rank that it could have."),
            "rank_high": typed("integer", "The worst rank that it could have."),
            "above_zero": typed("boolean", "Zero is ruled out, allowing for the number of items."),
        },
    ),
    "Answer": _object(
        {
            **_HEAD,
            "from": typed("string?", "The first day that has uploads.", format="date"),
            "to": typed("string?", "The last day that has uploads.", format="date"),
            "uploads": typed("integer", "The device-periods selected."),
            "reports": typed("integer", "The uploads that carried this metric."),
            "min_crowd": typed("integer", "The fewest reports from which estimates are given."),
        },
        {
            "items": _list(ref("Item"), "Largest first; a histogram's in bucket order."),
            "mean": _interval("A number's mean."),
            "at_cap": _interval("The share of uploads whose set had max_items or more."),
            "unrecorded": _interval("The share of uploads with no value recorded."),
            "undiscovered": _interval("The share of uploads with a string that was not found."),
            "quantiles": _object(
                dict.fromkeys(("median", "p90", "p99"), _QUANTILE), kind="object?"
            ),
            "by": _TEXT,
            "groups": _list(ref("Answer"), "With `by`: an answer for each group."),
            "group": typed("string?", "In a group: its period, release or segment value."),
        },
    ),
    "Change": _object(
        {
            "name": typed("string", 'An item, or "mean".'),
            "difference": typed("number", "Current less baseline."),
            "low": typed("number"),
            "high": typed("number"),
            "real": typed("boolean", "Zero is ruled out, allowing for the number of items."),
        }
    ),
    "Comparison": _object(
        {
            **_HEAD,
            "changes": _list(ref("Change"), "The real ones first, then by size."),
            "current": ref("Answer"),
            "baseline": ref("Answer"),
        }
    ),
    "Apps": _object(
        {
            "apps": _list(
                _object(
                    {
                        "app": _TEXT,
                        "period": _PERIOD,
                        "releases": _list(_TEXT),
                        "metrics": _list(_TEXT),
                    }
                )
            )
        }
    ),
    "Plan": _object(
        {
            "release": _TEXT,
            "digest": _TEXT,
            "epsilon": typed("number"),
            "min_crowd": _COUNT,
            "metrics": _list(_TEXT),
        }
    ),
    "App": _object(
        {
            "app": _TEXT,
            "period": _PERIOD,
            "uploads": _COUNT,
            "plans": _list(ref("Plan"), "Oldest first."),
            "metrics": _list(_object({"name": _TEXT, "type": _TYPE, "description": _TEXT})),
            "segments": typed("object", additionalProperties=_list(_TEXT)),
            "activity": _list(
                _object({"period": _TEXT, "uploads": _COUNT, "provisional": typed("boolean")}),
                "The exact uploads of each period that has any, oldest first.",
            ),
        }
    ),
    "Health": _object(
        {
            "backlog": typed("integer", "Uploads stored but not yet tallied."),
            "lag_seconds": typed("number", "How long the oldest of them has waited."),
            "warnings": _list(_TEXT, "Settings of the store that could lose an upload."),
            "rejected": typed("object", "By reason, over 35 days.", additionalProperties=_COUNT),
            "rejections": _list(
                _object({"day": _TEXT, "app": typed("string?"), "reason": _TEXT, "uploads": _COUNT})
            ),
        }
    ),
    "Alive": _object({"status": typed("string", const="ok")}),
    "Error": _object(
        {"error": typed("string", "What is wrong and what to do.")},
        {"parameter": _TEXT, "known": _list(_TEXT, "The apps or metrics that exist.")},
    ),
}
