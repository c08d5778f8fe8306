"""The time to plan the largest schema within the limits, beside the time to parse its TOML."""

import time
import tomllib

from benchmarks.population import items_line
from benchmarks.table import Table
from hubbub_analysis.planner import lock_text, make_plan
from hubbub_analysis.schema import parse_schema


def main():
    items = items_line(10_000)
    text = 'app = "a"\nepsilon = 20\n' + "".join(
        f'[metrics.m{at}]\ntype = "set"\n{items}\n'
        f"max_items = {10_000 - 49 * at}\nweight = {1 + at % 7}\n"
        for at in range(200)
    )
    start = time.perf_counter()
    tomllib.loads(text)
    parsed = time.perf_counter()
    lock_text(make_plan(parse_schema(text, "largest")))
    parsing, whole = parsed - start, time.perf_counter() - parsed
    table = Table("Planning 200 sets of 10,000 items", ["Parsing TOML", "Schema to lock", "Ratio"])
    table.row(
        f"{parsing:.1f} s", f"{whole:.1f} s", f"{whole / parsing:.1f}", met=whole < 3 * parsing
    )
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
