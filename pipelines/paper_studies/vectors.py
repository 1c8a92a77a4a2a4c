"""The studies that score vectors under changing settings: Figures 4, 8 and 9, and Tables 2 to 4."""

from paper_studies.lab import WEIGHTINGS, correlation, gap, panels, percent, table


def _uas_and_las(scores):
    return f"{percent(scores, 'uas')} / {percent(scores, 'las')}"


def selection(lab):
    def scores(by):
        recipe = {"select": by, "contexts": lab.grid.few_contexts}
        return [task(recipe) for task in (lab.similarity, lab.pos, lab.ner, lab.parse)]

    (our_pairs, *ours), (their_pairs, *theirs) = scores("entropy"), scores("frequency")
    measures = ("accuracy", "f1", "uas")
    yield table(
        f"Table 2: selection by entropy and by frequency, D = {lab.grid.few_contexts:,}",
        ["selection", "similarity", "tagging", "entities (F1)", "UAS"],
        [
            ["entropy", correlation(our_pairs, "mean"), *map(percent, ours, measures)],
            ["frequency", correlation(their_pairs, "mean"), *map(percent, theirs, measures)],
            ["difference [95%]", "", *map(gap, ours, theirs, measures)],
        ],
    )
    if our_pairs:
        yield table(
            "Figure 9: Spearman's correlation in each set",
            ["set", "entropy", "frequency"],
            [
                [name, *(correlation(each["parts"][name], "spearman") for each in (our_pairs, their_pairs))]
                for name in our_pairs["parts"]
            ],
        )


def scale(lab):
    scales = lab.grid.scales
    found = [lab.parse({"random": deviation}, rescale=False) for deviation in scales]
    with panels(lab.output / "figure-4.png") as (axes,):
        axes.plot(scales, [100 * scores["uas"] for scores in found], "o-")
        axes.set(xlabel="standard deviation of random vectors", ylabel="UAS", xscale="log")
    yield table(
        "Figure 4: parsing from random vectors of deviation λ",
        ["λ", *map(str, scales)],
        [["UAS", *(percent(scores, "uas") for scores in found)]],
    )


def weighting(lab):
    sizes = lab.grid.parser_contexts
    found = {
        name: [lab.parse({"weighting": name, "contexts": size}) for size in sizes] for name in WEIGHTINGS
    }
    with panels(lab.output / "figure-8.png") as (axes,):
        for name, row in found.items():
            axes.plot(sizes, [100 * scores["uas"] for scores in row], "o-", label=name)
        axes.set(xlabel="D", ylabel="UAS", xscale="log")
    yield table(
        "Figure 8: UAS by weighting and D",
        ["weighting", *(f"D = {size:,}" for size in sizes)],
        [[name, *(percent(scores, "uas") for scores in row)] for name, row in found.items()],
    )
    seeds = range(lab.seed, lab.seed + lab.grid.seeds)
    yield table(
        "Noise: the default vectors under other seeds of the parser",
        ["seed", *seeds],
        [["UAS", *(percent(lab.parse({}, seed=seed), "uas") for seed in seeds)]],
    )


def dimensions(lab):
    grid = lab.grid
    yield table(
        "Table 3: UAS / LAS by dimensions and hidden units",
        ["dimensions", *(f"{units} units" for units in grid.hidden)],
        [
            [dim, *(_uas_and_las(lab.parse({"dim": dim}, hidden=units)) for units in grid.hidden)]
            for dim in grid.dims
        ],
    )


def test_set(lab):
    found = [
        lab.parse({}, predicted, on_test=True, epochs=lab.grid.test_epochs) for predicted in (False, True)
    ]
    yield table(
        "Table 4: the test set",
        ["", "gold tags", "predicted tags"],
        [["UAS / LAS", *map(_uas_and_las, found)]],
    )
