"""Linear programs with a column for each input of a circuit, far too many to list.

`generation` is the entry point. After a `presolve`, its `rounds` alternate between a restricted
`master` program and `pricing`, which proposes columns by `annealing` and proves bounds by `factors`
and `buckets`, or by clause `learning`.

The words are those of betting. A *world* is a column, a *bet* is a row, the *stakes* are the rows'
dual multipliers, and a *member* is a feasible distribution. `on` is always an array of zeros and
ones with a row for each node of the circuit and a column for each world.
"""
