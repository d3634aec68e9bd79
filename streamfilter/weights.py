"""What each example counts for, and how much re-weighing a change calls for.

The model chooses an example's weights when it learns it, and revises them when it *re-weighs* it:
takes it out, scores it against all the others, and puts it back. Storing them with the example is
what lets it be taken out exactly.
"""

from typing import NamedTuple

from streamfilter.settings import Settings

FULL_WEIGHT = 32
"""The `count` of an example that the model is unsure of."""

DOUBTED = 50
"""The `doubt` from which an example is listed as doubted."""

STRONGEST_PART = 500
"""The limit on `part`, so that the sum of its fourth powers cannot overflow."""

SWEEPS = 3
"""How often each example is re-weighed after a large change. A wrong label hides behind others
like it, and with fewer sweeps some are not found."""

# One change is followed by at least this many, so that a small model keeps up with each label.
_LEAST_DUE = 8


class Weights(NamedTuple):
    """Whole numbers from 0 to 4,096. The shares are percentages."""

    count: int = 0  # type: ignore[assignment]  # It hides `tuple.count`, which nothing needs.
    """What it adds to the count of each of its text features."""
    push: int = 0
    """What it adds to their pushes, which make the margin term."""
    doubt: int = 0
    """How far the other examples contradict its label."""
    copy: int = 0
    """1 if a near copy with the same label was stored when it was learned."""
    leads: int = 0
    """1 if it stands for its near copies, or has none. Otherwise its count is 0."""
    fields: int = 0
    """1 if its numeric and categorical fields count, as those of the first few copies do."""
    overlap: int = 0
    """The share of its known words that another label had seen too; 0 if it was not scored."""
    typical: int = 0
    """100, or less if its overlap is far below the usual. It has that much say in the prior."""
    risk: int = 0
    """The chance of a wrong guess that the model gave itself on this example."""
    missed: int = 0
    """How wrong that guess was: 100, or less if the label is in doubt, or 0 if it was right."""
    run: int = 0
    """How long a run of one label's hard examples it came in; see `length_aware.runs`."""
    run_up: int = 0
    """What it adds to its label's run."""
    run_down: int = 0
    """What it takes from it."""
    surprise: int = 0
    """For a tenant's example, 1 if the shared model alone guesses it wrong."""
    part: int = 0
    """For ham that the model is sure of, the strength of its part; see `length_aware.parts`."""


def reweighs_due(settings: Settings, owed: int, changes: int, examples: int) -> int:
    """How many re-weighings are owed once `changes` more examples were learned or removed."""
    if settings.event_model == "textbook":
        return 0
    more = max(SWEEPS * changes, _LEAST_DUE) if changes else 0
    return min(owed + more, SWEEPS * examples)
