"""How far 1% of devices can raise a share that is truly zero, with the worst valid reports."""

from benchmarks.population import items_line, lone_metric
from benchmarks.table import Table
from hubbub_analysis._statistics.subsets import rates

LIARS = 0.01
METRICS = {
    "flag": 'type = "flag"',
    "choice of 8": f'type = "choice"\n{items_line(8)}',
    "choice of 300": f'type = "choice"\n{items_line(300)}',
    "set of at most 8 of 300": f'type = "set"\n{items_line(300)}\nmax_items = 8',
}


def main():
    epsilons = (1, 2, 4, 8)
    table = Table("Points added by 1% of liars", ["Metric", *(f"ε = {e}" for e in epsilons)])
    for name, keys in METRICS.items():
        # An honest device's report counts for 0 on average, and a liar's for (1 - q) / (p - q).
        pairs = [rates(lone_metric(epsilon, keys).mechanism) for epsilon in epsilons]
        table.row(name, *(f"{100 * LIARS * (1 - q) / (p - q):.1f}" for p, q in pairs))


if __name__ == "__main__":
    main()
