"""What the model asks of an event model: the part that turns text features into scores."""

from typing import NamedTuple, Protocol

from streamfilter.model.arrays import Floats, Integers, Records
from streamfilter.model.encoding import Batch, Encoded, Labelled

ABSENT = -1e9
"""The score of a label that has no examples."""

# The bits of `Scores.notes`.
TRAINED = 1  # Two labels have examples.
SEEN = 2  # The message has a known feature that says something of its meaning.
ONE_SIDED = 4  # Only one label has seen such words, so the scores were drawn together.
NOISY = 8  # Many of the labels learned are wrong.
HIDES = 16  # It has hidden text, which the scores leave out.
PADDED = 32  # The text is ham as a whole, but a part of it is of another label.


class Scores(NamedTuple):
    """What an event model makes of a batch of messages."""

    scores: Floats
    """By message and label: the logarithm of the probability, but for a constant."""
    notes: Integers
    """For each message."""
    hiding: bool = False
    """Whether any has the note `HIDES`."""


class EventModel(Protocol):
    """Reads and changes the text features' rows in a table of counts.

    The model makes a new one after each change, so it may keep what it derives from the table.
    Weights are passed as an array with the fields of `Weights`.
    """

    weighs: bool
    """Whether examples differ in weight, so that near copies and re-weighing apply."""

    def score(self, messages: Encoded) -> Scores: ...

    def score_into(self, batch: Batch, scores: Floats, notes: Integers) -> bool:
        """The same into the caller's arrays. Returns `hiding`."""

    def contributions(self, message: Encoded) -> Floats:
        """What each feature of one message adds to each label's score. The rest is the prior."""

    def part(self, message: Encoded) -> range:
        """The features that give one message the note `PADDED`. Empty if it has no such note."""

    def weigh(self, examples: Labelled, weights: Records, before: Records) -> None:
        """Count the examples one after another, filling in `weights` as it goes.

        They come with what the near copies decided. `before` is empty for new examples, and
        otherwise holds the weights at which they are counted now.
        """

    def count(self, examples: Labelled, weights: Records, sign: int) -> None:
        """Add examples whose weights are known, or with a sign of -1 take them out."""
