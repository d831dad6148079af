"""Labels in a saved file: of outcomes, and of the rows of a batch."""

import datetime as dt
import math
import sys
import zoneinfo
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from credal.common.sizes import check_outcomes
from credal.sets.saving.document import Fields, typed
from credal.sets.saving.numbers import read_fraction, write_number

MICROSECOND = dt.timedelta(microseconds=1)


def write_label(label: Any) -> Any:
    """Text, numbers, booleans and None as themselves, a tuple as a list, and the rest tagged."""
    if isinstance(label, np.number | np.bool_ | np.str_) and not isinstance(label, np.timedelta64):
        label = label.item()
    if isinstance(label, float) and not math.isfinite(label):
        return {"float": str(label)}
    if isinstance(label, str | int | float | None):
        return label
    if isinstance(label, tuple):
        return list(map(write_label, label))
    if isinstance(label, frozenset):
        return {"set": sorted(map(write_label, label), key=repr)}
    if (pd := sys.modules.get("pandas")) and (found := _write_pandas(pd, label)):
        return found
    for kind, write in _TAG_WRITERS.items():
        if isinstance(label, kind):
            return write(label)
    raise TypeError(
        f"the label {label!r} cannot be saved, since it is a {type(label).__name__}: "
        "use text, numbers, dates or tuples of these"
    )


def _write_pandas(pd: Any, label: Any) -> Fields | None:
    """A label of one of pandas' own types, or None for any other."""
    if label is pd.NA or label is pd.NaT:
        return {"missing": "NA" if label is pd.NA else "NaT"}
    if isinstance(label, pd.Timestamp):
        return {"timestamp": _write_moment(label)}
    if isinstance(label, pd.Timedelta):
        return {"nanoseconds": 1000 * (label // MICROSECOND) + label.nanoseconds}
    if isinstance(label, pd.Period):
        return {"period": [label.ordinal, label.freqstr]}
    if isinstance(label, pd.Interval):
        return {"bin": [write_label(label.left), write_label(label.right), label.closed]}
    return None


def _write_moment(moment: dt.datetime) -> list[Any]:
    return [moment.isoformat(), getattr(moment.tzinfo, "key", None)]


# How the other kinds of label are written. A `datetime` is also a `date`, so it must come first.
_TAG_WRITERS: dict[type, Callable[[Any], Fields]] = {
    Fraction: lambda label: {"fraction": write_number(label)},
    Decimal: lambda label: {"decimal": str(label)},
    bytes: lambda label: {"bytes": label.hex()},
    dt.datetime: lambda label: {"datetime": _write_moment(label)},
    dt.date: lambda label: {"date": label.isoformat()},
    dt.time: lambda label: {"time": label.isoformat()},
    dt.timedelta: lambda label: {"microseconds": label // MICROSECOND},
    np.datetime64: lambda label: {"datetime64": str(label)},
}


def _pandas() -> Any:
    import pandas as pd

    return pd


_zones = cache(zoneinfo.available_timezones)


def _read_moment(parse: Callable[[str], Any], text: str, zone: str | None) -> Any:
    """Where the zone is not known, the offset in the text still gives the same instant."""
    moment = parse(typed(text, "a time", str))
    return moment.astimezone(zoneinfo.ZoneInfo(zone)) if zone and zone in _zones() else moment


def _read_duration(nanoseconds: int) -> Any:
    """In microseconds where those will do, since pandas holds only 292 years of nanoseconds."""
    return _pandas().Timedelta(
        nanoseconds if nanoseconds % 1000 else nanoseconds // 1000 * MICROSECOND
    )


_TAG_READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "fraction": lambda text: read_fraction(text, "a label"),
    "decimal": Decimal,
    "bytes": bytes.fromhex,
    "set": lambda labels: frozenset(map(read_label, labels)),
    "datetime": lambda pair: _read_moment(dt.datetime.fromisoformat, *pair),
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "microseconds": lambda count: dt.timedelta(microseconds=count),
    "datetime64": np.datetime64,
    "missing": lambda name: {"NA": _pandas().NA, "NaT": _pandas().NaT}[name],
    "timestamp": lambda pair: _read_moment(_pandas().Timestamp, *pair),
    "nanoseconds": _read_duration,
    "period": lambda pair: _pandas().Period(ordinal=pair[0], freq=pair[1]),
    "bin": lambda ends: _pandas().Interval(*map(read_label, ends)),
}


def read_label(value: Any) -> Any:
    """The inverse of `write_label`."""
    if isinstance(value, list):
        return tuple(map(read_label, value))
    if not isinstance(value, dict):
        return value
    if len(value) != 1 or not value.keys() <= _TAG_READERS.keys():
        raise ValueError(f"{value!r:.60} is not a label")
    ((tag, content),) = value.items()
    return _TAG_READERS[tag](content)


def write_labels(labels: Sequence[Any]) -> Any:
    if isinstance(labels, range):
        return {"range": [labels.start, labels.stop, labels.step]}
    is_plain = set(map(type, labels)) <= {str, int}  # which saves a call for each label
    return list(labels if is_plain else map(write_label, labels))


def read_labels(value: Any) -> Sequence[Any]:
    if type(typed(value, "the labels", list, dict)) is dict:
        start, stop, step = value["range"]
        check_outcomes(labels := range(start, stop, step), "a range of labels")
        return labels
    is_plain = set(map(type, value)).isdisjoint({list, dict})
    return value if is_plain else list(map(read_label, value))


def write_index(index: Any) -> list[Fields] | None:
    """A pandas index, as a name and a label for each row at each of its levels."""
    if index is None:
        return None
    levels = map(index.get_level_values, range(index.nlevels))
    return [
        {
            "name": write_label(level.name),
            "labels": write_labels(
                range(level.start, level.stop, level.step)
                if isinstance(level, _pandas().RangeIndex)
                else level.tolist()
            ),
        }
        for level in levels
    ]


def read_index(value: Any) -> Any:
    if value is None:
        return None
    pd = _pandas()
    levels = [
        pd.Index(read_labels(level["labels"]), name=read_label(level["name"]), tupleize_cols=False)
        for level in typed(value, "rows", list)
    ]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
