"""Discovering strings: recall, false finds and coverage, then beside pure-ldp's two methods."""

import time
from typing import NamedTuple

import numpy as np

from benchmarks.peers import run_peer
from benchmarks.table import Table
from benchmarks.words import distinct_held, vocabularies
from hubbub_analysis.figures import Interval
from tests.support.tallies import answer_of
from tests.support.texts import cells_by_row, simulate, text_metric, text_plan, zipf

RUNS = 40
BANDS = ((0.02, 1), (0.01, 0.02), (0.005, 0.01))
# By devices and epsilon, the recall wanted in each band.
TARGETS = {(100_000, 6): (0.9, 0.7, 0), (1_000_000, 4): (0.9, 0.9, 0)}


class Run(NamedTuple):
    truth: dict
    found: dict  # the items, by name
    undiscovered: Interval
    seconds: float

    def in_band(self, band):
        return [text for text, share in self.truth.items() if band[0] <= share < band[1]]

    def is_false(self):
        return any(not self.truth.get(text) for text in self.found)


def run_once(plan, texts, cells, holders, rng):
    selected, devices = simulate(plan, cells, holders, rng), sum(holders)
    start = time.process_time()
    answer = answer_of(selected)
    seconds = time.process_time() - start
    truth = {text: count / devices for text, count in zip(texts, holders, strict=True) if text}
    return Run(truth, {item.name: item for item in answer.items}, answer.undiscovered, seconds)


def zipf_runs(plan, words, devices, runs, rng):
    """Each run makes other words the popular ones."""
    metric = plan.metrics["m"]
    texts = distinct_held(metric, words)
    cells = cells_by_row(metric, texts)
    return [
        run_once(
            plan, texts, cells, rng.multinomial(devices, rng.permutation(zipf(len(texts)))), rng
        )
        for _ in range(runs)
    ]


def recall(runs, band):
    return np.mean([text in run.found for run in runs for text in run.in_band(band)])


def coverage(runs):
    return np.mean(
        [
            item.low <= run.truth.get(text, 0) <= item.high
            for run in runs
            for text, item in run.found.items()
        ]
    )


def undiscovered_coverage(runs):
    rests = [sum(v for text, v in run.truth.items() if text not in run.found) for run in runs]
    return np.mean(
        [
            run.undiscovered.low <= min(rest, 1) <= run.undiscovered.high + 1e-9
            for run, rest in zip(runs, rests, strict=True)
        ]
    )


def discovery(kinds, rng):
    table = Table(
        f"Recall by true share, over {RUNS} runs. Targets: 90% and 70% from 100,000; 90% from a "
        "million; false strings in at most 5% of runs; coverage 94%",
        [
            "Devices, epsilon",
            "Strings",
            "2% up",
            "1 to 2%",
            "0.5 to 1%",
            "Runs with a false string",
            "Coverage",
            "Decoding",
        ],
    )
    every = []
    for (devices, epsilon), wanted in TARGETS.items():
        for kind, words in kinds.items():
            runs = zipf_runs(text_plan(epsilon), words, devices, RUNS, rng)
            every += runs
            found, false = [recall(runs, band) for band in BANDS], sum(map(Run.is_false, runs))
            table.row(
                f"{devices:,}, {epsilon}",
                kind,
                *(f"{each:.0%}" for each in found),
                false,
                f"{coverage(runs):.1%}",
                f"{np.median([run.seconds for run in runs]):.2f} s",
                met=min(np.subtract(found, wanted)) >= 0
                and false <= RUNS / 20
                and coverage(runs) >= 0.94,
            )
    covered = undiscovered_coverage(every)
    print(f"\nThe interval of `undiscovered` covered in {covered:.1%} of these {len(every)} runs.")
    return table.met and covered >= 0.94


def nothing_to_find(kinds, rng):
    table = Table(
        f"With nothing to find, over {RUNS} runs of 100,000 devices. Target: at most 5%",
        ["Devices hold", "Epsilon", "Runs that show a string"],
    )
    english = kinds["English words"]
    different = [f"{english[at % 1000]}-{english[at // 1000]}{at}"[-24:] for at in range(100_000)]
    populations = {"no string": ([None], [100_000]), "all different": (different, [1] * 100_000)}
    for name, (texts, holders) in populations.items():
        cells = cells_by_row(text_metric(4), texts)
        for epsilon in (1, 4, 8):
            runs = [run_once(text_plan(epsilon), texts, cells, holders, rng) for _ in range(RUNS)]
            shown = sum(bool(run.found) for run in runs)
            table.row(name, epsilon, shown, met=shown <= RUNS / 20)
    return table.met


def beside_peers(kinds):
    rng = np.random.default_rng(2)
    table = Table(
        "Beside pure-ldp: 100,000 devices at epsilon 6, one run. Target: ahead on both",
        ["Strings", "Method", "Found of those at 0.5% up", "False strings", "Decoding"],
    )
    for kind, words in kinds.items():
        [ours] = zipf_runs(text_plan(6), words, 100_000, 1, rng)
        popular = set(ours.in_band((0.005, 1)))
        found = len(popular & ours.found.keys())
        false = sum(not ours.truth.get(text) for text in ours.found)
        table.row(kind, "Hubbub", f"{found} of {len(popular)}", false, f"{ours.seconds:.2f} s")
        holders = {text: round(share * 100_000) for text, share in ours.truth.items()}
        held = {text.encode().hex() for text, count in holders.items() if count}
        popular = {text.encode().hex() for text in popular}
        for method in ("PEM", "SFP"):
            request = {"method": method, "holders": holders, "epsilon": 6.0, "max_length": 24}
            setting, best = max(
                run_peer("heavy_hitters.py", request).items(),
                key=lambda each: (len(popular & {*each[1]["found"]}), -each[1]["seconds"]),
            )
            theirs = len(popular & {*best["found"]})
            table.row(
                "",
                f"{method}, {setting}",
                theirs,
                len({*best["found"]} - held),
                f"{best['seconds']:.2f} s",
                met=found > theirs and ours.seconds < best["seconds"],
            )
    return table.met


def main():
    kinds, rng = vocabularies(), np.random.default_rng(1)
    return all([discovery(kinds, rng), nothing_to_find(kinds, rng), beside_peers(kinds)])


if __name__ == "__main__":
    raise SystemExit(not main())
