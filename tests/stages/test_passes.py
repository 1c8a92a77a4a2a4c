"""How a pass over the matrix is cut into tasks."""

import numpy as np
import pytest

from rsv_stream.stages.matrix import block_groups


@pytest.mark.parametrize("blocks", [1, 7, 9, 20, 100, 3000])
@pytest.mark.parametrize("largest", [1, 5_000_000])
def test_groups_hold_each_block_once_and_weigh_alike(blocks, largest):
    entries = np.random.default_rng(blocks).integers(0, largest, blocks).tolist()
    groups = block_groups(entries, 50_000)
    assert [number for group in groups for number in group] == list(range(blocks))
    assert all(groups) and len(groups) >= min(blocks, 6)
    assert max(sum(entries[number] for number in group) for group in groups) <= (
        sum(entries) / len(groups) + largest
    )


def test_light_blocks_share_tasks_and_heavy_ones_do_not():
    assert 8 <= len(block_groups([2_000_000] * 20, 50_000)) <= 10
    assert len(block_groups([5_000_000] * 20, 50_000)) == 20
    assert 100 <= len(block_groups([5_000_000] * 800, 50_000)) <= 200
