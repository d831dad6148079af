"""Pictures, on matplotlib: the extra `plot`. Each function takes `ax=` and returns the axes.

Further keywords, such as `color=` and `label=`, go to the main thing drawn.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("credal.plot needs matplotlib: pip install matplotlib") from error

from credal.plot.charts import contour, independence, intervals, sweep
from credal.plot.distribution import pbox
from credal.plot.triangle import simplex

__all__ = ["contour", "independence", "intervals", "pbox", "simplex", "sweep"]
