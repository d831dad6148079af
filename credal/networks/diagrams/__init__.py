"""Bounds on fault trees and other networks of gates, by decision diagrams.

A source is one row of a node's table: a random state with its own local set, independent of all
other sources. `engine` takes a query through these steps:

1. `translation` writes it as a Boolean `circuit` over `sources`.
2. `modules` merges the sources that only ever act together.
3. `bdd` builds the circuit's binary decision diagram, in the first of several `orders` that fits.
4. `layers` turns the diagram into arrays, one for each source.
5. `search` runs branch and bound on the sources' vertices, which `corners` lists and `dominance`
   prunes.

If no diagram can be built, `propagation` still gives an enclosure.
"""

from credal.networks.diagrams.engine import lower_bounds, suits

__all__ = ["lower_bounds", "suits"]
