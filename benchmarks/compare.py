"""Set two files of figures side by side: `python -m benchmarks.compare OLD.json NEW.json`."""

import argparse
import json
from collections import Counter
from pathlib import Path

# Two runs on a quiet machine usually differ by less than this factor.
NOISE = 1.25


def by_key(results):
    """The figures by benchmark, name and how often that name has come before."""
    seen, found = Counter(), {}
    for benchmark, figures in results["benchmarks"].items():
        for figure in figures:
            found[benchmark, figure["name"], seen[benchmark, figure["name"]]] = figure
            seen[benchmark, figure["name"]] += 1
    return found


def verdict(old, new):
    """Whether a figure is better or worse by more than noise, where its direction is known."""
    if new["value"] > NOISE * old["value"]:
        return {"higher": "better", "lower": "WORSE"}.get(new["better"], "higher")
    if old["value"] > NOISE * new["value"]:
        return {"higher": "WORSE", "lower": "better"}.get(new["better"], "lower")
    return ""


def lines(old, new):
    for part in "machine", "versions":
        for name in old[part] | new[part]:
            if (before := old[part].get(name)) != (after := new[part].get(name)):
                yield f"{name}: {before} -> {after}"
    before, after = by_key(old), by_key(new)
    for key in before | after:
        pair = before.get(key), after.get(key)
        shown = [f"{each['value']:,.2f}{each['unit']}" if each else "not run" for each in pair]
        title = f"{key[0]}: {key[1].strip()}"
        yield f"{title:<70} {shown[0]:>13} {shown[1]:>13}  {verdict(*pair) if all(pair) else ''}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.compare", description=__doc__)
    parser.add_argument("files", nargs=2, type=Path, metavar="JSON")
    runs = (json.loads(path.read_text()) for path in parser.parse_args().files)
    print(*lines(*runs), sep="\n")
