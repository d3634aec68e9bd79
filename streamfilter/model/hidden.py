"""Text that HTML hides. A browser does not show it, but SMS and chat would.

So a message that has some is scored both ways, and the worse reading stands: hidden text can make
a message spam, and can never make it ham.
"""

import numpy as np

from streamfilter.model.arrays import Floats, Integers
from streamfilter.model.encoding import Encoded
from streamfilter.model.event_model import HIDES, PADDED, EventModel, Scores
from streamfilter.text import FAMILY_SHIFT, Family, as_visible

_UNKNOWN_WORD = np.uint64(Family.WORD << FAMILY_SHIFT | 1)
_NONE = np.zeros(0, np.int64)


def _log_odds(scores: Floats, label: int) -> Floats:
    odds: Floats = scores[:, label] - np.logaddexp.reduce(np.delete(scores, label, axis=1), axis=1)
    return odds


def revealed(messages: Encoded) -> Encoded:
    """As if all the text were shown. The length was that of a part, so it becomes no evidence."""
    is_length = messages.hashes >> np.uint64(FAMILY_SHIFT) == Family.LENGTH
    return messages._replace(hashes=np.where(is_length, _UNKNOWN_WORD, as_visible(messages.hashes)))


def with_hidden_text(
    text: EventModel, messages: Encoded, ham: int, spam: int
) -> tuple[Scores, Integers]:
    """The scores, and the places of the messages that got theirs from being `revealed`.

    `ham` and `spam` are the labels of those names, or -1. With neither, hidden text is left out.
    """
    scores, notes, _ = scored = text.score(messages)
    if not scored.hiding or ham == spam:
        return scored, _NONE
    hiding = np.flatnonzero(notes & HIDES)
    whole = text.score(revealed(messages.take(hiding)))
    label, sign = (ham, -1) if ham >= 0 else (spam, 1)
    odds = sign * _log_odds(whole.scores, label)
    worse = (odds > sign * _log_odds(scores[hiding], label)) & (odds > 0)
    scores[hiding[worse]], notes[hiding[worse]] = whole.scores[worse], whole.notes[worse]
    notes[hiding] |= whole.notes & PADDED
    return scored, hiding[worse]
