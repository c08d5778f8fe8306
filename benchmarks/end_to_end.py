"""msweb through the real commands: plan, serve, replay and query, on SQLite and on Redis."""

import csv
import json
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.data import REAL_DATA
from benchmarks.stores import new_store
from benchmarks.table import Table
from tests.support.servers import HUBBUB, serving, wait_until

RUNS = 5


def hubbub(*arguments):
    return subprocess.run([*HUBBUB, *map(str, arguments)], capture_output=True, check=True).stdout


def true_shares():
    """Read here, and not by Hubbub's own reader."""
    with (REAL_DATA / "msweb.csv").open(newline="") as file:
        visits = {(row["device"], row["area"]) for row in csv.DictReader(file)}
    devices = len({device for device, _ in visits})
    return devices, {area: n / devices for area, n in Counter(a for _, a in visits).most_common()}


def estimates(lock, url, devices):
    def answer():
        found = json.loads(hubbub("query", "msweb", "area", "--json", "--store", url))
        return found["uploads"] == devices and found["items"]

    with serving(lock, store=url) as server:
        hubbub("replay", lock, REAL_DATA / "msweb.csv", "--url", server.collector_url)
        return wait_until(answer)


def main():
    devices, truth = true_shares()
    top = list(truth)[:20]
    table = Table(
        f"msweb end to end, mean of {RUNS} runs. Targets: RMSE at most 0.40; 18 of the top 20",
        ["Store", "RMSE, points", "Of the top 20", *(f"{n} ({truth[n]:.1%})" for n in top[:3])],
    )
    with tempfile.TemporaryDirectory() as folder:
        lock = Path(folder, "hubbub.lock")
        hubbub("plan", REAL_DATA / "msweb.toml", "-o", lock)
        for kind in ("SQLite", "Redis"):
            runs = []
            for _ in range(RUNS):
                with new_store(kind) as (url, _):
                    shares = {item["name"]: item["share"] for item in estimates(lock, url, devices)}
                errors = [(share - truth.get(name, 0)) ** 2 for name, share in shares.items()]
                found = len({*list(shares)[:20]} & {*top})
                runs.append(
                    (100 * statistics.mean(errors) ** 0.5, found, *map(shares.get, top[:3]))
                )
            rmse, found, *leaders = map(statistics.mean, zip(*runs, strict=True))
            cells = f"{rmse:.3f}", f"{found:.1f}", *(f"{share:.1%}" for share in leaders)
            table.row(kind, *cells, met=rmse <= 0.40 and found >= 18)
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
