"""What the planner gains on the shoppers file over splitting epsilon evenly among the metrics."""

from fractions import Fraction

from benchmarks import real_files
from benchmarks.table import Table
from hubbub_analysis.budget import Budget, Tickets
from hubbub_analysis.planner import make_plan

RUNS = 200


def main():
    schema, uploads = real_files.load("shoppers")
    count = len(schema.metrics)
    names = [metric.name for metric in schema.metrics]
    even = Budget(
        dict.fromkeys(names, Fraction(schema.epsilon) / count),
        {frozenset([schema.period]): Tickets(count, dict.fromkeys(names, 1))},
    )
    plan = make_plan(schema)
    planned = real_files.judged(plan, uploads, RUNS)
    split = real_files.judged(make_plan(schema, budget=even), uploads, RUNS)
    table = Table(
        f"Shoppers: RMSE with {plan.metrics_per_upload} of {count} metrics in an upload, and with "
        "all of them. In points; the mean in pages",
        ["Metric", "Type", "Planned", "Even split", "Times less squared error"],
    )
    for name, metric in plan.metrics.items():
        ours, theirs = (real_files.mean_squared_error(each[name]) for each in (planned, split))
        scale = 1 if metric.type == "number" else 100
        errors = (f"{scale * error**0.5:.2f}" for error in (ours, theirs))
        table.row(name, metric.type, *errors, f"{theirs / ours:.1f}", met=ours < theirs)
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
