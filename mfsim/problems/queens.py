"""N-Queens: a neuron for each square, and a group for each row, column and diagonal."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from mfsim.lanes import Table, aligned_rows, in_lanes, kernel
from mfsim.network import Diagonal, Groups, Network, Outputs
from mfsim.problems.annealing import annealing_defaults
from mfsim.problems.base import Defaults, Instance, Problem, Use, Verdict, check_size


class Queens(Problem):
    """E = A Σ_lines (Σx − 1)²/2 over rows and columns + B Σ x x over diagonal pairs, with a self-coupling s."""

    kind: str = "queens"
    n: int = Field(8, ge=1, description="The side of the board.")
    line_penalty: float = Field(1.0, description="A: the weight of the row and column constraints.")
    diagonal_penalty: float | None = Field(None, description="B: the weight of two queens on one diagonal.")
    self_coupling: float | None = Field(None, description="s: added to w_ii = −2A.")
    bias: float | None = Field(None, description="h: by default 2A − s/2, which leaves the corners' energies alone.")

    default_dynamics = "id"

    def build(self, use: Use) -> Instance:
        n = self.n
        check_size(n * n, f"problem.n = {n}")
        tuned = _tuned(use.dynamics, n)
        penalties = tuned.pop("problem")
        a = self.line_penalty
        b = penalties["diagonal_penalty"] if self.diagonal_penalty is None else self.diagonal_penalty
        s = penalties["self_coupling"] if self.self_coupling is None else self.self_coupling
        h = 2 * a - s / 2 + penalties.get("shift", 0) if self.bias is None else self.bias
        row, column = np.divmod(np.arange(n * n, dtype=np.int32), n)
        terms = (
            Groups(row, weight=-a),
            Groups(column, weight=-a),
            Groups(row + column, weight=-b),
            Groups(n - 1 - row + column, weight=-b),
            Diagonal(np.full(n * n, 2 * b + s)),  # a queen does not attack herself along her diagonals
        )
        network = use.binary(Network(terms, np.full(n * n, float(h)), Outputs.UNIT, board=(n, n)))
        return Board(network, n, use, tuned | {"problem": {"diagonal_penalty": b, "self_coupling": s, "bias": h}})


def _tuned(dynamics: str, n: int) -> Defaults:
    start = {"initial": [min(0.001, 0.2 / n), min(2 / n, 0.999)]}
    if dynamics == "id":
        return {
            "problem": {"diagonal_penalty": 0.6, "self_coupling": -0.7},
            "dynamics": {"beta": 10.0, "alpha": 1.3, "tau_x": 0.01},
            "run": start,
        }
    penalties = {"diagonal_penalty": 1.0, "self_coupling": 0.0}
    if dynamics == "hopfield":
        return {"problem": penalties, "dynamics": {"beta": 30.0}, "run": start}
    return {"problem": penalties}


@dataclass
class Board(Instance):
    network: Network
    n: int
    use: Use
    tuned: Defaults
    objective_name: str = "conflicts"

    def judge(self, answers: np.ndarray) -> Verdict:
        """Conflicts are the pairs of queens that attack each other, plus the queens missing from n."""
        board = in_lanes(answers)
        counts = aligned_rows((board.shape[1], 6 * self.n, board.shape[2]), np.int32)
        _count_queens(board, self.n, counts)
        lines = np.asarray(counts, np.int64)
        missing = np.maximum(self.n - lines[:, : self.n].sum(axis=1), 0)
        conflicts = ((lines * (lines - 1)).sum(axis=1) // 2 + missing).ravel()[: answers.shape[1]]
        return Verdict(conflicts.astype(float), conflicts == 0)

    def solutions(self, answers: np.ndarray) -> np.ndarray:
        """The column of each row's first queen, or −1 where it has none."""
        board = answers.reshape(self.n, self.n, -1)
        from_right = np.arange(self.n, 0, -1, dtype=np.int16)[:, None]
        distance = (board * from_right).max(axis=1).T
        return np.where(distance, self.n - distance, -1).astype(np.int32)

    def defaults(self) -> Defaults:
        return self.tuned if "dynamics" in self.tuned else annealing_defaults(self.network, self.use) | self.tuned


@kernel
def _count_queens(board: Table, n: int, counts: Table) -> None:
    for row in range(n):
        for column in range(n):
            for tile in range(len(counts)):
                lines, queen = counts[tile], board[row * n + column][tile]
                for line in row, n + column, 2 * n + row + column, 5 * n - 1 - row + column:
                    lines[line] += queen
