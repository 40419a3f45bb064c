"""Running trials, as a team hands them to a checkpoint and takes them back."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mfsim.engine.observing.trials import TrialRecords


class SavedBatch(NamedTuple):
    """Running trials at one step. Each table has this rank's rows, module by module, for `part` and `read`."""

    step: int
    records: TrialRecords
    tables: Mapping[str, Any]
