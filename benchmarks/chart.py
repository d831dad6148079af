"""Draw every speed-up over a peer in a file of figures: `python -m benchmarks.chart JSON PNG`."""

import argparse
import json
import statistics
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator


def chart(results):
    rows = {}
    for benchmark, figures in results["benchmarks"].items():
        if values := [figure["value"] for figure in figures if figure["peers"]]:
            rows[benchmark] = values
    names = sorted(rows, key=lambda name: statistics.median(rows[name]))
    figure = Figure((7.5, 1.2 + 0.36 * len(rows)), dpi=130, layout="constrained")
    axes = figure.subplots()
    for at, name in enumerate(names):
        colours = ["tab:blue" if value >= 1 else "tab:orange" for value in rows[name]]
        axes.scatter(rows[name], [at] * len(colours), 36, colours, alpha=0.55, linewidths=0)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="times as fast as the fastest peer, on one core; a dot is a job")
    axes.set_yticks(range(len(names)), [name.replace("_", " ") for name in names])
    axes.xaxis.set_major_formatter("{x:,g}x")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path, metavar="JSON")
    parser.add_argument("picture", type=Path, metavar="PNG")
    arguments = parser.parse_args()
    chart(json.loads(arguments.results.read_text())).savefig(arguments.picture)
