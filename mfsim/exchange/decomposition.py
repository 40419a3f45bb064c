"""How modules and trials are dealt to ranks."""

from dataclasses import dataclass

import numpy as np

from mfsim.errors import InputError


@dataclass(frozen=True)
class Decomposition:
    """Up to one rank a module, the modules are dealt out. More ranks form teams that share the trials."""

    modules: int
    ranks: int

    def __post_init__(self) -> None:
        if self.ranks > self.modules and self.ranks % self.modules:
            below = self.ranks // self.modules * self.modules
            raise InputError(
                f"{self.ranks} ranks cannot run {self.modules} modules. Use 1 to {self.modules} ranks or a multiple "
                f"of {self.modules}, such as {below} or {below + self.modules}."
            )

    @property
    def team_size(self) -> int:
        return min(self.ranks, self.modules)

    @property
    def teams(self) -> int:
        return self.ranks // self.team_size

    def modules_of(self, member: int) -> range:
        """The consecutive modules of a team's member."""
        first, end = (-(-k * self.modules // self.team_size) for k in (member, member + 1))
        return range(first, end)

    def member_of(self, modules: np.ndarray) -> np.ndarray:
        return modules.astype(np.int64) * self.team_size // self.modules
