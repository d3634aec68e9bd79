"""The one reader of message files, for `train`, `evaluate` and `classify --file`."""

from streamfilter.datasets.dataset import Dataset, Row
from streamfilter.datasets.options import FileOptions

__all__ = ["Dataset", "FileOptions", "Row"]
