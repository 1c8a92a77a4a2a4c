"""The sizes that bound a job's tasks whatever its corpus, and how long it waits for a store.

A job finds them in its settings. Tests pass smaller ones, so that a little text makes many tasks.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    read_bytes: int = 1 << 20  # of a corpus file, taken at once
    cut_reach: int = 1 << 16  # how far a cut in the text moves to the end of a line
    segment_tokens: int = 8_000_000
    segment_types: int = 600_000
    partition_types: int = 2_000_000  # that one task of the vocabulary adds up
    piece_entries: int = 3_000_000  # non-zero counts in a stored piece of partial counts
    merge_entries: int = 8_000_000  # that a merge reads at once
    most_tasks: int = 4096  # of a step; more are batched, since a scheduler takes its time for each
    fan_in: int = 16  # series that one merge joins
    # These two fix the order of the SVD's sums, and with it the last bits of the vectors.
    block_entries: int = 5_000_000
    block_words: int = 32_768
    start_blocks: int = 16  # worth of counts, from which on the SVD before a refinement takes a sample
    sketch_values: int = 6_000_000  # that dask-ml decomposes at once
    given_values: int = 6_000_000  # in a stored piece of the vectors of --start-from
    subword_words: int = 100_000  # the most frequent ones, to which character n-grams are fitted
    subword_steps: int = 4  # of that fit; further ones no longer change how the vectors score
    words_at_once: int = 8_192  # whose n-grams are held together
    chunk_bytes: int = 1 << 20  # of a stored array
    chunks_a_task: int = 8  # of the vectors
    score_cells: int = 1 << 18  # in a block of tailoring's scores, which stays in the processor's cache
    score_rows: int = 128  # the fewest in such a block, since fewer make matrix products slow
    fit_steps: int = 1000  # of tailoring at one τ
    narrow_features: int = 400  # with more, multiplying the gradient out costs more than the rest of a step
    # An archive or a compressed file may unpack to the larger of so many bytes and so many times its size.
    archive_bytes: int = 256_000_000
    archive_ratio: int = 200
    archive_depth: int = 4  # of archives inside archives
    study_units: int = 1024  # a study deals more documents than this into about as many bundles
    study_bytes: int = 128 << 20  # of the sums that one pass of a study holds
    compared_values: int = 4_000_000  # of one model's vectors, that `compare` holds at once
    lease_seconds: float = 120.0
    patience_seconds: float = 60.0  # with a store, or a host that has never answered, from the first failure
    host_silence_seconds: float = 60.0  # after which a download counts as stalled
    host_pause_seconds: float = 1.0  # before the first new try; later pauses are up to 64 times as long
    host_patience_seconds: float = 1800.0  # with a host that has answered before, or says that it is busy
    probed_in_list: int = 20  # the remote files of a longer --files-from list are known by address alone
    probed_urls: int = 1000  # the same for URLs that are given one by one

    @property
    def count_tokens(self) -> int:
        """Of one counting task. A segment may pass its limit by one batch, and still makes one task."""
        return self.segment_tokens * 5 // 4
