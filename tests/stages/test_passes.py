"""How the matrix is cut into blocks, and a pass over it into tasks."""

import numpy as np
import pytest

from rsv_stream.limits import Limits
from rsv_stream.method.blocks import block_edges
from rsv_stream.stages.matrix import block_groups


@pytest.mark.parametrize("blocks", [1, 7, 9, 20, 100, 3000])
@pytest.mark.parametrize("largest", [1, 5_000_000])
def test_groups_hold_each_block_once_and_weigh_alike(blocks, largest):
    entries = np.random.default_rng(blocks).integers(0, largest, blocks).tolist()
    groups = block_groups(entries, np.array(entries) + 1, 50_000)  # all equally sparse
    assert [number for group in groups for number in group] == list(range(blocks))
    assert all(groups) and len(groups) >= min(blocks, 6)
    assert max(sum(entries[number] for number in group) for group in groups) <= (
        sum(entries) / len(groups) + largest
    )


@pytest.mark.parametrize("first", [40_000, 10**7])
def test_a_large_matrix_has_many_blocks_and_small_ones_first(first):
    entries = np.maximum(np.minimum(4e7 / np.arange(1, 100_001), 40_000).astype(int), 1)
    entries[0] = first  # a word may fill a block alone
    edges = block_edges(entries, Limits())
    assert (edges[0], edges[-1]) == (0, len(entries)) and len(edges) > 64
    assert np.diff(edges).min() > 0 and edges[1] < np.diff(edges)[4] / 3


def test_light_blocks_share_tasks_and_heavy_ones_do_not():
    assert 8 <= len(block_groups([2_000_000] * 20, np.ones(20), 50_000)) <= 10
    assert len(block_groups([5_000_000] * 20, np.ones(20), 50_000)) == 20
    assert 100 <= len(block_groups([5_000_000] * 800, np.ones(800), 50_000)) <= 200


def test_sparse_blocks_make_smaller_groups_than_dense_ones():
    groups = block_groups([1_000_000] * 80, np.repeat([100, 10_000], 40), 50_000)
    assert len(groups[0]) > 2 * len(groups[-1])
