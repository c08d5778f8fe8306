"""Printing results as Markdown, a row at a time, as docs/accuracy.md has them."""


class Table:
    def __init__(self, title, columns):
        self.met = True
        print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)

    def row(self, *cells, met=True):
        self.met &= bool(met)
        print(f"| {' | '.join(map(str, cells))} |{'' if met else ' MISSED'}", flush=True)
