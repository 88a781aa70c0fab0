"""Values for rows that tests write by hand."""

from spanfit.registry.db.column_types import Watermark

MARK = Watermark(dataset_id=1, targets=["y"], labelled=0, generation=1, stop=0)
