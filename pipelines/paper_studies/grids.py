"""The points at which each study measures."""

from dataclasses import dataclass

WEIGHTINGS = ("raw", "pwc", "pcw", "pmi", "tf-idf", "tf-icf")


@dataclass(frozen=True)
class Grid:
    windows: tuple[int, ...]
    few_contexts: int  # D where the paper uses 1,000
    theta_contexts: tuple[int, ...]
    parser_contexts: tuple[int, ...]
    scales: tuple[float, ...]
    dims: tuple[int, ...]  # the first is used wherever a study does not vary it; likewise `hidden`
    hidden: tuple[int, ...]
    seeds: int  # parsers trained on the same vectors, to show the noise
    epochs: int | None  # None: as in `rsv evaluate`
    test_epochs: int | None = None
    predicted_tags: bool = True  # whether the table of methods also parses with those


GRIDS = {
    "full": Grid(
        windows=(1, 2, 3, 4, 5, 10),
        few_contexts=1000,
        theta_contexts=(50, 100, 500, 1000, 5000, 10_000, 50_000, 200_000),
        parser_contexts=(50, 100, 1000, 10_000, 50_000, 200_000),
        scales=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
        dims=(50, 100, 200),
        hidden=(200, 300, 400),
        seeds=5,
        epochs=None,
    ),
    "small": Grid(
        windows=(1, 2, 3),
        few_contexts=1000,
        theta_contexts=(50, 1000, 10_000, 50_000),
        parser_contexts=(50, 1000, 50_000),
        scales=(0.001, 0.01, 0.1, 1.0),
        dims=(50, 100),
        hidden=(200, 400),
        seeds=3,
        epochs=2,
        predicted_tags=False,
    ),
    # Shows within a minute that a set-up works. Its figures mean nothing.
    "smoke": Grid(
        windows=(1, 2),
        few_contexts=10,
        theta_contexts=(10,),
        parser_contexts=(10,),
        scales=(0.1,),
        dims=(4,),
        hidden=(8,),
        seeds=2,
        epochs=1,
        test_epochs=1,
    ),
}
