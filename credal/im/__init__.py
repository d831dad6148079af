"""Inferential models: possibility contours that are valid under any credal prior (Martin, 2022).

With `q` the prior's upper probability of each parameter value, the relative likelihood is
`eta(y, theta) = p_theta(y) q(theta) / max_t p_t(y) q(t)`, and the contour at `theta` is the
prior's upper expectation of `t -> P_t{eta(Y, t) <= eta(y, theta)}`.
"""

from credal.im.continuous import ContinuousResult
from credal.im.diagnostics import Verdict
from credal.im.model import InferentialModel
from credal.im.ready import binomial, log_odds_ratio, normal_mean, poisson
from credal.im.result import Result
from credal.im.simulated import SimulatedModel

__all__ = [
    "ContinuousResult",
    "InferentialModel",
    "Result",
    "SimulatedModel",
    "Verdict",
    "binomial",
    "log_odds_ratio",
    "normal_mean",
    "poisson",
]
