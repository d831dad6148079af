"""Credal networks: graphs of local sets, and bounds under strong independence."""

from credal.networks import saving  # noqa: F401 (it registers its parts)
from credal.networks.member import BayesianNetwork
from credal.networks.network import CredalNetwork

__all__ = ["BayesianNetwork", "CredalNetwork"]
