"""Public collections of problems, which are used if the variable DATA names their parent."""

import csv
import os
from pathlib import Path

SOURCES = {
    "aralia": "the Aralia fault trees (*.xml) from github.com/rakhimov/scram",
    "bif": "networks (*.bif) from bnlearn.com/bnrepository",
    "crepo": "CREPO's folder vmodel/ (*.uai) from github.com/IDSIA/crepo",
    "tudelft": "TU Delft's expert studies (*.dtt) from github.com/grongen/anduryl",
}


def files(collection, pattern):
    """The collection's files. If there are none, say where to get them."""
    folder = Path(os.environ.get("DATA") or "DATA", collection)
    if not (found := sorted(folder.rglob(pattern))):
        print(f"  left out: set DATA to a folder whose {collection}/ holds {SOURCES[collection]}")
    return found


def table(collection, name):
    """The rows of an optional CSV file of queries or answers that lies beside the problems."""
    path = Path(os.environ.get("DATA") or "DATA", collection, name)
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
