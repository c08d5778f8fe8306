"""Every table of docs/accuracy.md. Fails if a figure misses its floor."""

from benchmarks import (
    choices,
    coverage,
    false_alarms,
    followed,
    means,
    planner,
    rappor,
    release_changes,
    sets,
    several_metrics,
)

if __name__ == "__main__":
    parts = (means, rappor, several_metrics, planner, sets, choices)
    parts += (coverage, followed, false_alarms, release_changes)
    met = [part.main() for part in parts]
    raise SystemExit(not all(met))
