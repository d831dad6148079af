"""The least ratio of two multilinear sums, over one point from each of many polytopes.

`tables` states the problem. `solve` has `folding` and `chain` reshape it, and `search` solve it by
branch and bound, on the splits in `branching` and the `kernels`, which `passes` calls.
`layout` describes the arrays that they share.
"""
