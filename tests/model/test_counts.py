from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.model.counts import CountTable


def add(table, cells, sign=1):
    features, labels = zip(*cells, strict=True)
    table.add(np.array(features, np.uint64), np.array(labels), np.full(len(cells), sign))


def listed(table):
    return {(int(f), int(label)): int(n) for f, label, n in zip(*table.cells(), strict=True)}


cells = st.lists(st.tuples(st.integers(1, 30), st.integers(0, 2)), min_size=1)


@settings(deadline=None, derandomize=True)
@given(cells, cells)
def test_counts_and_totals_equal_a_counter(kept, forgotten):
    table = CountTable(3, spectrum=True)
    add(table, forgotten + kept)
    add(table, forgotten, -1)
    expected = Counter(kept)
    assert listed(table) == expected
    assert table.vocabulary.sum() == len({feature for feature, _ in kept})
    assert table.totals.sum() == len(kept)
    spectrum = Counter((n, label) for (_, label), n in expected.items())
    assert {cell: table.spectrum[cell] for cell in spectrum} == spectrum


def test_a_draft_lists_what_it_changed_and_leaves_its_base_alone():
    table = CountTable(2)
    add(table, [(1, 0), (2, 0), (3, 1)])
    draft = table.draft()
    add(draft, [(1, 0), (4, 1)])
    add(draft, [(3, 1)], -1)
    assert listed(draft) == {(1, 0): 2, (4, 1): 1, (3, 1): 0}
    assert listed(table) == {(1, 0): 1, (2, 0): 1, (3, 1): 1}


def test_forgotten_rows_are_given_back():
    table = CountTable(2)
    many = [(feature, 0) for feature in range(2, 50_000)]
    add(table, [*many, (1, 1)])
    add(table, many, -1)
    table.tidy()
    assert listed(table) == {(1, 1): 1}
    assert len(table.counts) < 1000


def test_find_agrees_with_insert_across_blocks_and_collisions():
    features = np.random.default_rng(0).integers(1, 1 << 60, 20_000, np.uint64)
    table = CountTable(2)
    rows = table.insert(features[::2])
    found = table.find(features)
    assert found[::2].tolist() == rows.tolist()
    assert not found[1::2].any()
