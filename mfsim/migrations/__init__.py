"""What earlier releases wrote, in today's terms. The documents of a file are converted as it is opened."""

from mfsim.migrations.documents import converted_outline, converted_record, converted_run
from mfsim.migrations.settings import changes_since, took_labels_by_position

__all__ = ["changes_since", "converted_outline", "converted_record", "converted_run", "took_labels_by_position"]
