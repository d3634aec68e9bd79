"""The default event model: weighted naive Bayes plus a margin term. docs/model.md explains it.

`parameters` has its constants, `rates` what follows from the sums, `evidence` what each feature
says, and `memo` remembers that. `scoring` adds it up for a message, and `formula` is the same in
plain NumPy. `weighing` and `runs` give an example its weights, `parts` and `brevity` find ham that
is mixed, and `scorer` puts it all over a table of counts.
"""

from streamfilter.model.length_aware.parameters import Parameters
from streamfilter.model.length_aware.scorer import LengthAware

__all__ = ["LengthAware", "Parameters"]
