"""Labels of variables."""

from collections.abc import Hashable
from typing import TypeAlias

Labels: TypeAlias = tuple[Hashable, ...]
