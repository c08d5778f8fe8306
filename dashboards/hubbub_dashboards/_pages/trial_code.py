"""The lines that a maker pastes into an app to send a first upload, in each SDK's language."""

import json

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_analysis.kinds import kind_of

_EXAMPLES = 6
_CRASH_FLAG = "crashed"


def python_trial(plan: Plan, url: str) -> str:
    """Write a Python program that records an example of some metrics, and sends them to `url`."""
    segments = ", ".join(
        f"{_literal(name)}: {_literal(it)}" for name, it in _segments(plan).items()
    )
    has_flag = _CRASH_FLAG in plan.metrics and plan.metrics[_CRASH_FLAG].type == "flag"
    lines = [
        "from pathlib import Path",
        "",
        "import hubbub",
        "",
        "telemetry = hubbub.Client(",
        '    Path(__file__).with_name("hubbub.lock"),',
        f"    url={_literal(url)},",
        '    consent="opt-out",',
        *([f"    segments={{{segments}}},  # use this device's own"] if segments else []),
        ")",
        *(["telemetry.record_crashes()"] if has_flag else []),
        *(f"telemetry.record({', '.join(map(_literal, each))})" for each in _examples(plan)),
        "",
        "# Only for this trial: send now, and say how it went.",
        "telemetry.flush(timeout=10)",
        "print(telemetry.status())",
    ]
    return "\n".join(lines)


def javascript_trial(plan: Plan, url: str) -> str | None:
    """Write the same program for Node, or return None if that SDK does not obey the plan."""
    if plan.secure or plan.upload_version < 3:
        return None
    segments = _segments(plan)
    lines = [
        'import { readFileSync } from "node:fs";',
        'import { Client } from "hubbub";',
        "",
        'const lock = readFileSync(new URL("hubbub.lock", import.meta.url), "utf8");',
        "const telemetry = new Client(lock, {",
        f"  url: {json.dumps(url)},",
        '  consent: "opt-out",',
        *([f"  segments: {json.dumps(segments)}, // use this device's own"] if segments else []),
        "});",
        *(f"telemetry.record({', '.join(map(json.dumps, each))});" for each in _examples(plan)),
        "",
        "// Only for this trial: send now, and say how it went.",
        "await telemetry.flush();",
        "console.log(telemetry.status());",
    ]
    return "\n".join(lines)


def _segments(plan: Plan) -> dict[str, str]:
    """Return an example value of each segment that the SDK does not work out by itself."""
    return {name: it[0] for name, it in plan.segments.items() if name not in plan.auto_segments}


def _examples(plan: Plan) -> list[tuple[object, ...]]:
    """Return the arguments of some calls of `record`. A trial is no crash, so none is recorded."""
    recorded = (each for each in plan.metrics.values() if kind_of(each).value_format)
    return [_example(each) for each in recorded if each.name != _CRASH_FLAG][:_EXAMPLES]


def _example(metric: Metric) -> tuple[object, ...]:
    """Return the arguments of a call of `record` that the metric accepts."""
    value = kind_of(metric).example(metric)
    return (metric.name,) if value is True else (metric.name, value)


def _literal(value: object) -> str:
    text = repr(value)
    if not isinstance(value, str):
        return text.removesuffix(".0")
    return text if '"' in text else f'"{text[1:-1]}"'
