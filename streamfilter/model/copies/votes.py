"""What the labels of its near copies say of a message, or of an example."""

from typing import NamedTuple

import numpy as np

from streamfilter.kernels.jit import bare_kernel, inlined, kernel, step
from streamfilter.model.arrays import Hashes, Integers, Record, Records
from streamfilter.model.copies.sketches import (
    BANDS,
    FOLLOWS,
    NODE,
    PROBES,
    REPORTED,
    TRAINED,
    draw,
)
from streamfilter.model.copies.trees import (
    AHEAD,
    ENOUGH,
    Forest,
    Found,
    View,
    link,
    new_found,
    node_at,
    prepare,
    search,
)
from streamfilter.model.encoding import Batch

# The similarity from which two texts are near copies. In a flood of short texts with rotating
# words few pairs are that near, so a text is also a copy of a crowd that is loosely like it.
_NEAR = 0.4
_LOOSE = 0.25
# The similarity from which a near copy votes. Of those, only the nearest do: the ones within
# _BEHIND of the best, where having other links puts a copy further off than that.
_VOTING = 0.6
_BEHIND = 0.12
_OTHER_LINKS = 0.15

# To be spam as a copy, a message must hold this share of the example. Otherwise the harmless text
# that a spam was built on would be blocked with it.
_SPAM_HELD = 0.75
# To get any other label, it may have only so many features more, and so many that are new. A word
# brings two, and changing one changes three.
_MOST_GROWTH = 4
_MOST_NEW = 12
# Up to this many new features, as from another number, it is the same text.
_SAME_TEXT = 2

# This many near copies with the same links make a template, to which no other link belongs.
_TEMPLATE = 3
# This many like texts are a crowd.
_CROWD = 3
# Only the first few copies of a text have their other fields counted.
_FIELD_COPIES = 8


class Vote(NamedTuple):
    """`votes` is 0 if the copies decide nothing."""

    label: int
    votes: int
    against: int
    nearest: int
    """A reference to the nearest example with the label."""
    same: bool
    """Whether that has the same text."""


VOTE = np.dtype([(name, np.int32) for name in (*Vote._fields, "relinked")])
"""With `relinked`: whether the message copies a template of ham, with another link."""


@inlined
def _nearness(view: View, sketch: Record, found: Found, place: int) -> float:
    """Below 0 for a copy that has no vote."""
    node = node_at(view, found.references[place])
    if node["rank"] & REPORTED or found.similarities[place] < _VOTING:
        return -1.0
    return float(found.similarities[place] - _OTHER_LINKS * (node["links"] != sketch["links"]))


@inlined
def _is_trained(view: View, found: Found, place: int) -> bool:
    return bool(node_at(view, found.references[place])["rank"] & TRAINED)


@inlined
def _may_take_label(sketch: Record, node: Record, common: float, spam: int) -> bool:
    if node["label"] == spam:
        has_its_link = sketch["links"] != 0 or node["links"] == 0
        return bool(has_its_link and common >= _SPAM_HELD * node["size"])
    return bool(
        (sketch["links"] == 0 or sketch["links"] == node["links"])
        and sketch["size"] <= node["size"] + _MOST_GROWTH
        and sketch["size"] - common <= _MOST_NEW
    )


@step
def _vote(view: View, sketch: Record, found: Found, count: int, spam: int) -> Vote:
    """A file's row has no vote beside a moderator's label that is as near."""
    least, moderated = 0.0, -1.0
    for place in range(count):
        nearness = _nearness(view, sketch, found, place)
        least = max(least, nearness - _BEHIND)
        moderated = moderated if _is_trained(view, found, place) else max(moderated, nearness)
    voters = np.uint64(0)
    for place in range(count):
        nearness = _nearness(view, sketch, found, place)
        is_outranked = nearness <= moderated and _is_trained(view, found, place)
        voters |= np.uint64(nearness >= least and not is_outranked) << np.uint64(place)
    best, winner, cast = (0, 0.0), 0, 0
    for place in range(count):
        if voters >> np.uint64(place) & np.uint64(1):
            label, votes, cast = node_at(view, found.references[place])["label"], 0, cast + 1
            for other in range(count):
                agrees = node_at(view, found.references[other])["label"] == label
                votes += agrees and voters >> np.uint64(other) & np.uint64(1) != 0
            standing = votes, _nearness(view, sketch, found, place)
            if standing > best:
                best, winner = standing, place
    if not cast:
        return Vote(0, 0, 0, 0, False)
    node, alike = node_at(view, found.references[winner]), found.similarities[winner]
    common = alike * (sketch["size"] + node["size"]) / (1 + alike)
    votes = best[0] * _may_take_label(sketch, node, common, spam)
    same = sketch["size"] == node["size"] and sketch["size"] - common <= _SAME_TEXT
    return Vote(np.int64(node["label"]), votes, cast - best[0], found.references[winner], same)  # type: ignore[arg-type]


@inlined
def _is_ham(node: Record, ham: int) -> bool:
    return bool(node["label"] == ham and not node["rank"] & REPORTED)


@inlined
def _links(sketch: Record, hosts_only: bool) -> np.uint64:
    links: np.uint64 = sketch["hosts"] if hosts_only else sketch["links"]
    return links


@inlined
def _is_relinked(
    view: View, sketch: Record, found: Found, count: int, ham: int, hosts_only: bool
) -> bool:
    """Whether it has links that none of its ham has, though most agree in theirs.

    `hosts_only` is for templates whose long codes pass for numbers to call.
    """
    links, hams, most = _links(sketch, hosts_only), 0, 0
    for place in range(count if links else 0):
        node, agreeing = node_at(view, found.references[place]), 0
        if _is_ham(node, ham):
            its = _links(node, hosts_only)
            if its == links:
                return False
            hams += 1
            for later in range(place, count):
                other = node_at(view, found.references[later])
                agreeing += _is_ham(other, ham) and _links(other, hosts_only) == its
        most = max(most, agreeing)
    # Sums of money and references pass for numbers to call now and then, so there all must agree.
    return most >= _TEMPLATE and most >= (2 * hams / 3 if hosts_only else hams)


@step
def _poll_all(
    view: View,
    batch: Batch,
    spam: int,
    ham: int,
    room: Records,
    found: Found,
    votes: Records,
) -> None:
    hashes, offsets, tenants = batch
    for first in range(0, len(votes), AHEAD):
        some = votes[first : first + AHEAD]
        for i in range(len(some)):
            sketch, place = room[i], first + i
            draw(hashes[offsets[place] : offsets[place + 1]], np.uint64(0), sketch)
            prepare(view, sketch, found.bands[AHEAD + i][:BANDS])
            if len(tenants) and tenants[place]:
                sketch["tenant"] = tenants[place]
                prepare(view, sketch, found.bands[i][:BANDS])
        for i in range(len(some)):
            sketch, out = room[i], some[i]
            while True:
                bands = found.bands[i if sketch["tenant"] else AHEAD + i][:BANDS]
                count = search(view, sketch, bands, _NEAR, 0, found)
                if count:
                    vote = _vote(view, sketch, found, count, spam)
                    out["label"], out["votes"], out["against"], out["nearest"], out["same"] = vote
                    for hosts_only in True, False:
                        out["relinked"] |= _is_relinked(view, sketch, found, count, ham, hosts_only)
                if not sketch["tenant"] or out["nearest"]:
                    break
                sketch["tenant"] = 0  # The shared examples vote where a tenant's own do not.


@kernel
def poll(forest: Forest, batch: Batch, spam: int, ham: int, votes: Records) -> None:
    """Fill in the vote on each message of a batch."""
    view = forest, forest, np.empty(0, np.bool_)
    _poll_all(view, batch, spam, ham, np.empty(AHEAD, NODE), new_found(0), votes)


@bare_kernel
def draw_all(hashes: Hashes, offsets: Integers, tenants: Hashes, sketches: Records) -> None:
    for place in range(len(sketches)):
        draw(hashes[offsets[place] : offsets[place + 1]], tenants[place], sketches[place])


@step
def _stand(
    view: View, sketch: Record, found: Found, count: int, spam: int, new: bool, weights: Record
) -> int:
    """Decide what an example may count for. Returns how many near copies share its label.

    `doubt` becomes 100 if they overrule it. `push` becomes 1 if it may have one: a copy needs
    none where their vote would give its verdict anyway.
    """
    reported = sketch["rank"] & REPORTED != 0
    alike, near, led, overruled = 0, 0, False, False
    for place in range(count):
        node = node_at(view, found.references[place])
        by_moderator = node["rank"] & REPORTED == 0
        is_near = found.similarities[place] >= _NEAR
        if node["label"] != sketch["label"]:
            overruled |= reported and by_moderator and is_near
        elif reported or by_moderator:
            alike, near = alike + 1, near + is_near
            led |= node["rank"] & FOLLOWS == 0 and is_near
    alike = alike if alike >= _CROWD else near
    if new:
        weights["copy"] = alike > 0
    # In a large crowd or a loose one, the leader may not be among those found.
    led |= weights["copy"] and (new or (alike >= _CROWD and (count == ENOUGH or near < alike)))
    vote = _vote(view, sketch, found, count, spam)
    overruled |= vote.label != sketch["label"] and vote.votes >= 2 * (vote.against + 1)
    weights["leads"], weights["doubt"] = not (led or overruled), 100 * overruled
    decided = vote.label == sketch["label"] and vote.votes > 2 * vote.against
    weights["push"] = weights["leads"] or not decided
    return alike


@bare_kernel
def sort_in(
    view: View, places: Integers, spare: Integers, spam: int, found: Found, weights: Records
) -> None:
    """Set what the near copies decide of each example's weights, and store its sketch.

    `spare` has the nodes that hold the examples' new sketches, not yet linked, and `places` the
    reference of each stored one, or 0. Where the new sketch is used, its node replaces that.
    """
    forest, _, removed = view
    for example, new in enumerate(spare):
        sketch, old, given = forest[0][new], places[example], weights[example]
        if not sketch["size"]:
            continue
        # A flood's few copies that share no band with the rest would each count as an example.
        bands = found.bands[0][: BANDS if old and not given["copy"] else PROBES]
        prepare(view, sketch, bands)
        count = search(view, sketch, bands, _LOOSE, old, found)
        alike = _stand(view, sketch, found, count, spam, not old, given)
        if not old:
            given["fields"] = alike < _FIELD_COPIES and not given["doubt"]
        if not given["leads"]:
            sketch["rank"] |= FOLLOWS
        if old and node_at(view, old)["rank"] == sketch["rank"]:
            continue
        if old > 0:
            link(forest, old, False)
        elif old < 0:
            removed[-old] = True
        link(forest, new, True)
        places[example] = new
