"""Linear systems, by a Krylov method on the fixed point of the engine's sweeps.

Some sweeps map x to G(x) = M x + c. Repeating them creeps or diverges wherever M has an eigenvalue near or
beyond 1; solving (I − M) x = c with products by M removes those few directions instead.
"""

from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, gcrotmk

from mfsim.errors import InputError
from mfsim.formats.labels import Labels
from mfsim.problems.linear import Linear
from mfsim.solver.restarts import Restarts
from mfsim.solver.search import RankSearch
from mfsim.solver.strategy import Strategy

_SWEEPS = 8
_DIRECTIONS = 30  # in a cycle
_PATIENCE = 10  # cycles in which the residual must fall by a tenth
_ROUNDING = 1e-6  # a residual that stalls below this is still an answer


class _Halt(Exception):
    """The Krylov method has no other way to be stopped."""


class LinearStrategy(Strategy):
    settings = ("rhs",)
    objective_name = "residual"

    def __init__(self, kind: str, data: Any, **settings: Any) -> None:
        problem = Linear.parse({"file": data, **settings}, "solve")
        self.matrix, self.rhs, self._unknowns = problem.system()
        self.target = problem.tolerance
        self.x, self.residual = np.zeros(len(self.rhs)), float(self.rhs.any())
        self.size = len(self.rhs)

    def names(self) -> Labels | None:
        return self._unknowns

    def run(self, search: RankSearch) -> None:
        if search.limits.keep > 1:
            raise InputError("a linear system has one answer, so leave out `keep`")
        enough = search.target or 0.0
        if self.start is not None and self.residual:
            residual = linalg.norm(self.rhs - self.matrix @ self.start) / linalg.norm(self.rhs)
            if residual < self.residual:
                self.x, self.residual = self.start, residual
        for equations in ("given", "normal") if self.matrix.diagonal().all() else ("normal",):
            if self.residual > enough and not search.over():
                problem = {"kind": "linear", "file": self.matrix, "rhs": self.rhs, "equations": equations}
                self._improve(Restarts(search, problem=problem, run={"trials": 1}), enough)
        if self.residual <= max(enough, _ROUNDING):
            search.offer(self.x, self.residual)
            return
        cause = "time ran out" if search.over() else "the matrix is singular or too ill-conditioned"
        search.offer(self.x, np.nan, divergence=f"{cause}: the relative residual is still {self.residual:.2g}")

    def _improve(self, engine: Restarts, enough: float) -> None:
        """Improve the answer until the residual is small enough or stalls, or the search is over."""
        recent = deque([self.residual], _PATIENCE)

        def swept(x: np.ndarray) -> np.ndarray:
            run = {"initial": x, "t_max": _SWEEPS, "check_every": _SWEEPS}
            result = engine.run(run=run)["solution"][0] if np.isfinite(x).all() else x
            if engine.search.over() or not np.isfinite(result).all():
                raise _Halt
            return result

        def product(direction: np.ndarray) -> np.ndarray:
            """(I − M) direction, from a step as long as c, so that the difference keeps its digits."""
            scale = linalg.norm(constant) / (linalg.norm(direction) or 1.0) or 1.0
            return direction - (swept(scale * direction) - constant) / scale

        def keep(x: np.ndarray) -> None:
            if (residual := engine.instance.judge(x[:, None]).objective[0]) < self.residual:
                self.x, self.residual = x.copy(), residual
            recent.append(self.residual)
            if self.residual <= enough or (len(recent) == _PATIENCE and self.residual > 0.9 * recent[0]):
                raise _Halt

        with suppress(_Halt):
            constant = swept(np.zeros_like(self.x))
            operator = LinearOperator(self.matrix.shape, product, dtype=float)
            keep(gcrotmk(operator, constant, self.x, rtol=1e-15, maxiter=10**9, m=_DIRECTIONS, callback=keep)[0])
