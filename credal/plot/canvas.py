"""What all pictures share."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from credal_solvers.arithmetic.rationals import Array

# The style of reference lines, such as a null value or a constraint.
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.9, "linestyle": "--"}


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new figure."""
    return ax or pyplot.subplots(layout="constrained")[1]


def short_ticks(ax: Axes) -> None:
    """Take a power of ten out of the x axis's labels if they would run together."""
    if isinstance(formatter := ax.xaxis.get_major_formatter(), ScalarFormatter):
        formatter.set_powerlimits((-3, 5))


def text(label: Any) -> str:
    """A label as plain text. Dollar signs are escaped, or matplotlib would read mathematics."""
    words = ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return words.replace("$", r"\$")


def band(ax: Axes, x: Array, ends: Array, drawn: Array, style: dict[str, Any], **lines: Any) -> Any:
    """Two curves and the area between them. Returns their colour."""
    lower, upper = np.where(drawn, ends, np.nan)
    colour = ax.plot(x, lower, **lines | style)[0].get_color()
    again: dict[str, Any] = {"color": colour, "label": None}
    ax.plot(x, upper, **lines | style | again)
    ax.fill_between(x, *ends, color=colour, alpha=0.2, linewidth=0)
    return colour
