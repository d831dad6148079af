"""A credal set as anyone would write it: sparse matrices, and `linprog` for each bound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


@dataclass
class Plain:
    """`{image @ x : x >= 0, rows @ x >= 0, zero @ x = 0}`, scaled to mass one."""

    image: sparse.sparray
    rows: sparse.sparray
    zero: sparse.sparray

    @cached_property
    def mass(self):
        return self.image.sum(axis=0)

    @cached_property
    def _arguments(self):
        equal = sparse.vstack([self.zero, self.mass[None]])
        return {
            "A_ub": -self.rows,
            "b_ub": np.zeros(self.rows.shape[0]),
            "A_eq": equal,
            "b_eq": np.arange(equal.shape[0]) == self.zero.shape[0],
        }

    def solve(self, f):
        return linprog(f @ self.image, **self._arguments)

    def lower(self, f):
        return self.solve(f).fun

    def upper(self, f):
        return -self.lower(-1.0 * f)

    def argmin(self, f):
        return self.image @ self.solve(f).x

    def mapped(self, matrix):
        return Plain(sparse.csr_array(matrix) @ self.image, self.rows, self.zero)

    def update(self, likelihood):
        return self.mapped(sparse.diags_array(1.0 * likelihood))

    def where(self, rows=None, zero=None):
        """The part of the set in which `rows @ p >= 0` and `zero @ p = 0`."""
        more = [
            own if new is None else sparse.vstack([own, sparse.csr_array(new) @ self.image])
            for own, new in [(self.rows, rows), (self.zero, zero)]
        ]
        return Plain(self.image, *more)

    def contains(self, p):
        return self.where(zero=np.eye(len(p)) - p[:, None]).solve(0 * p).status == 0

    def __or__(self, other):
        return self._beside(other, sparse.hstack([self.image, other.image]), [])

    def __and__(self, other):
        image = sparse.hstack([self.image, 0 * other.image])
        return self._beside(other, image, [sparse.hstack([self.image, -other.image])])

    def mixed(self, other, weight):
        shares = np.append((1 - weight) * self.mass, -weight * other.mass)
        return self._beside(other, sparse.hstack([self.image, other.image]), [shares[None]])

    def _beside(self, other, image, links):
        zero = sparse.vstack([sparse.block_diag([self.zero, other.zero]), *links])
        return Plain(image.tocsr(), sparse.block_diag([self.rows, other.rows]), zero)

    def optimum(self, objective):
        """The least value of a convex function of the member, by cvxpy."""
        import cvxpy

        x = cvxpy.Variable(len(self.mass), nonneg=True)
        limits = [self.mass @ x == 1]
        limits += [self.rows @ x >= 0] if self.rows.shape[0] else []
        limits += [self.zero @ x == 0] if self.zero.shape[0] else []
        problem = cvxpy.Problem(cvxpy.Minimize(objective(self.image @ x)), limits)
        return problem.solve(solver=cvxpy.CLARABEL)


def lifted(image, rows=None, low=None, high=None):
    """`{image @ x : x >= 0, low <= rows @ x <= high}`. A last column stands for one."""
    image = sparse.csr_array(image, dtype=float)
    n, width = image.shape
    rows = sparse.csr_array((0, width) if rows is None else rows, dtype=float)
    sides = [
        sign * sparse.hstack([rows, -np.broadcast_to(end, rows.shape[0])[:, None]])
        for sign, end in [(1, low), (-1, high)]
        if end is not None
    ]
    return Plain(
        sparse.hstack([image, sparse.csr_array((n, 1))], "csr"),
        sparse.vstack([sparse.csr_array((0, width + 1)), *sides]),
        sparse.csr_array(np.append(image.sum(axis=0), -1)[None]),
    )


def scaled(weights):
    """`{w / sum(w)}` for the solutions of a `lifted` set, whatever their mass."""
    return Plain(weights.image, weights.rows, weights.zero[:0])
