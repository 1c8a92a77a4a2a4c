"""Counts equal a plain Python count, however the corpus is cut and however many workers there are."""

import gzip
import random
from dataclasses import replace

import pytest

import rsv_stream
from rsv_stream.limits import Limits
from rsv_stream.method import counting
from rsv_stream.store.folders import LocalFolder
from rsv_stream.store.run import Run
from tests import oracles, synthetic
from tests.stored import model_record, pair_counts

ODD_WORDS = ["é", "straße", "हिन्दी", "<unk>", "a\x01", "a", "日本", "𝔘", "</script>"]


def train(corpus, run, **settings):
    settings = {"preset": "paper", "svd_passes": 1, **settings}
    return rsv_stream.train(corpus, run, **{"dim": 2, "theta": 0.5, "min_count": 2, "quiet": True} | settings)


def random_case(seed):
    pick = random.Random(seed)
    sentences = synthetic.sentences(seed, pick.choice([60, 150]), 150)
    for sentence in sentences[::3]:
        sentence.insert(pick.randrange(len(sentence)), pick.choice(ODD_WORDS))
    if seed % 3 == 0:  # a whole corpus on one line
        sentences = [[word for sentence in sentences for word in sentence]]
    settings = {
        "context": pick.choice(["left", "window", "positional"]),
        "window": pick.choice([1, 2, 5, 15]),
        "min_count": pick.choice([1, 2, 6]),
        "shard_size": pick.choice([400, 1500, 10**6]),
        "workers": pick.choice([1, 2, 3]),
        "format": "tokens",
    }
    return sentences, settings


def write(path, sentences):
    path.write_text("\n".join(map(" ".join, sentences)), "utf-8")
    return path


@pytest.mark.parametrize("seed", range(7))
def test_counts_and_vocabulary_equal_a_plain_count(seed, tmp_path, small_tasks):
    sentences, settings = random_case(seed)
    settings["limits"] = replace(small_tasks, segment_tokens=300)
    model = train(write(tmp_path / "text", sentences), tmp_path / "run", **settings)
    expected = oracles.vocabulary(sentences, settings["min_count"])
    assert list(zip(model.words, model.frequencies, strict=True)) == expected
    kind, window = settings["context"], settings["window"]
    assert pair_counts(tmp_path / "run") == oracles.window_counts(sentences, set(model.words), kind, window)
    record = model_record(tmp_path / "run")
    assert (record["tokens"], record["sentences"]) == (sum(map(len, sentences)), len(sentences))


@pytest.mark.parametrize(
    "method",
    [
        {"context": "mixed", "subsample": 1e-3, "bag_words": 40, "positional_words": 9},
        {"context": "positional"},
        {"context": "line"},
        {"context": "window", "subsample": 1e-3, "thinning": "draw"},
    ],
)
def test_two_tasks_that_share_a_passage_count_as_one_does(method, tmp_path, monkeypatch):
    corpus, ranges, kernel = write(tmp_path / "text", synthetic.sentences(3, 400, 150)), [], counting.count

    def noting(stream, own, words, *rest):
        ranges.append(words)
        return kernel(stream, own, words, *rest)

    monkeypatch.setattr(counting, "count", noting)
    words = len(train(corpus, tmp_path / "whole", window=5, **method).words)
    assert ranges == [range(words)]
    train(corpus, tmp_path / "cut", window=5, shard_size=1000, limits=Limits(segment_tokens=200), **method)
    frequent, rare = sorted(set(ranges[1:]), key=min)
    assert [*frequent, *rare] == list(range(words)) and len(frequent) < len(rare)
    assert pair_counts(tmp_path / "cut") == pair_counts(tmp_path / "whole")


def test_a_window_reaches_across_shards_of_one_word(tmp_path):
    sentences = [list("abcdabdcacbd"), ["b"], list("dcba")]
    train(write(tmp_path / "text", sentences), tmp_path / "run", shard_size=2, context="window", window=5)
    assert pair_counts(tmp_path / "run") == oracles.window_counts(sentences, set("abcd"), "window", 5)


def test_many_small_files_share_parts_but_not_sentences(tmp_path):
    sentences = synthetic.sentences(1, 200)
    (tmp_path / "corpus").mkdir()
    for number in range(100):
        write(tmp_path / "corpus" / f"{number}.txt", sentences[2 * number : 2 * number + 2])
    model = train(tmp_path / "corpus", tmp_path / "run", context="window", window=2)
    assert pair_counts(tmp_path / "run") == oracles.window_counts(sentences, set(model.words), "window", 2)
    assert len(list((tmp_path / "run").glob("text-*"))) < 10
    assert model_record(tmp_path / "run")["sources"] == 100


@pytest.mark.parametrize("one_line", [False, True])
def test_subsampled_counts_depend_on_the_seed_and_not_on_the_cut(one_line, tmp_path):
    sentences = synthetic.sentences(2, 500)
    sentences = [[word for sentence in sentences for word in sentence]] if one_line else sentences
    text = write(tmp_path / "text", sentences)

    def counts(name, **settings):
        usual = {
            "context": "window",
            "window": 15,
            "thinning": "draw",
            "subsample": 1e-4,
            "limits": Limits(segment_tokens=500),
        }
        train(text, tmp_path / name, **usual | settings)
        return pair_counts(tmp_path / name)

    whole = counts("whole")
    assert counts("cut", shard_size=1100) == whole
    assert counts("whole", seed=1) != whole
    assert sum(whole.values()) < sum(counts("whole", thinning="draw", subsample=None).values()) / 2


def random_trees(seed):
    pick, trees = random.Random(seed), []
    for sentence in synthetic.sentences(seed, 150, 120):
        order = pick.sample(range(1, len(sentence) + 1), len(sentence))
        heads = {word: pick.choice(order[:place]) if place else 0 for place, word in enumerate(order)}
        trees.append([(word, heads[number]) for number, word in enumerate(sentence, 1)])
    return trees


def write_conllu(path, trees):
    def lines(tree):
        return "".join(
            f"{n}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, (word, head) in enumerate(tree, 1)
        )

    path.write_bytes(gzip.compress("\n".join(map(lines, trees)).encode()))
    return path


@pytest.mark.parametrize("kind", ["ancestors", "tree"])
@pytest.mark.parametrize("window", [1, 3])
def test_tree_contexts_equal_a_plain_count(kind, window, tmp_path, small_tasks):
    trees = random_trees(window)
    settings = {"context": kind, "window": window, "min_count": 6, "limits": small_tasks}
    model = train(write_conllu(tmp_path / "trees", trees), tmp_path / "run", **settings)
    assert pair_counts(tmp_path / "run") == oracles.tree_counts(trees, set(model.words), kind, window)


def test_a_cycle_in_stored_text_is_reported_with_its_sentence_or_skipped(tmp_path):
    trees = random_trees(0)
    train(write_conllu(tmp_path / "trees", [*trees, [("round", 2), ("about", 1)]]), tmp_path / "run")
    with pytest.raises(rsv_stream.RsvError, match=r"'round about' is no tree"):
        train(None, tmp_path / "run", context="tree")
    model = train(None, tmp_path / "run", context="tree", on_error="skip")
    assert pair_counts(tmp_path / "run") == oracles.tree_counts(trees, set(model.words), "tree", 1)


def test_tree_contexts_of_plain_text_say_what_is_needed(tmp_path):
    with pytest.raises(rsv_stream.RsvError, match="CoNLL-U"):
        train(synthetic.write_corpus(tmp_path / "text"), tmp_path / "run", context="ancestors")


@pytest.mark.parametrize(("most", "min_count"), [(10, 1), (200, 2), (400, 1), (9999, 1)])
def test_max_words_keeps_the_most_frequent_with_ties_by_code_point(most, min_count, tmp_path, small_tasks):
    sentences, settings = synthetic.sentences(3, 150, 600), {"max_words": most, "min_count": min_count}
    model = train(
        write(tmp_path / "text", sentences), tmp_path / "run", shard_size=700, limits=small_tasks, **settings
    )
    assert model.words == [word for word, _ in oracles.vocabulary(sentences, min_count)[:most]]


def test_a_fixed_vocabulary_is_normalised_and_keeps_rare_and_unseen_words(tmp_path, capfd):
    sentences = [*synthetic.sentences(4, 100), ["once"]]
    (tmp_path / "words").write_text("\ufeffWA\t99\r\nwb\r\n\r\nwc\t3\r\nonce\r\nnever\r\nwa", "utf-8")
    settings = {"vocabulary": tmp_path / "words", "min_count": None, "context": "window"}
    model = train(write(tmp_path / "text", sentences), tmp_path / "run", **settings)
    assert (sorted(model.words[:3]), model.words[3:]) == (["wa", "wb", "wc"], ["once", "never"])
    assert pair_counts(tmp_path / "run") == oracles.window_counts(sentences, set(model.words), "window", 1)
    assert "never occur" in capfd.readouterr().err


def test_python_texts_and_token_lists_count_like_a_file(tmp_path):
    sentences = synthetic.sentences(5, 200)
    expected = train(write(tmp_path / "text", sentences), tmp_path / "file").vectors
    corpora = [sentences, [" ".join(sentence) for sentence in sentences], iter(sentences)]
    for number, corpus in enumerate(corpora):
        assert (train(corpus, tmp_path / str(number)).vectors == expected).all()


def test_merged_partial_counts_are_not_cut_by_the_number_of_words(tmp_path, monkeypatch):
    corpus = synthetic.write_corpus(tmp_path / "corpus.txt")
    limits = Limits(segment_tokens=1000, fan_in=2, block_words=32)
    keys, write_rows = [], Run.write_rows
    monkeypatch.setattr(
        Run, "write_rows", lambda run, key, *rest: keys.append(key) or write_rows(run, key, *rest)
    )
    train(corpus, tmp_path / "run", shard_size=8000, limits=limits)
    series = [
        key.partition("/merge-")[0] + key.partition("/merge-")[2][:6] for key in keys if "/merge-" in key
    ]
    assert len(series) == len(set(series)) > 1
    assert sum("counts-" in key for key in keys) > 8


@pytest.mark.slow
def test_the_objects_written_do_not_grow_as_shards_times_blocks(tmp_path, small_tasks, monkeypatch):
    keys, write_object = set(), LocalFolder.write
    monkeypatch.setattr(
        LocalFolder, "write", lambda *args, **how: keys.add(args[1]) or write_object(*args, **how)
    )

    def written(scale):
        keys.clear()
        text = synthetic.write_corpus(tmp_path / f"{scale}.txt", count=300 * scale, words=300 * scale)
        train(
            text, tmp_path / str(scale), shard_size=4000, min_count=1, limits=replace(small_tasks, fan_in=16)
        )
        blocks = len(list(tmp_path.glob(f"{scale}/counts-*/block-*")))
        return len(list(tmp_path.glob(f"{scale}/text-*/shard-*"))), blocks, len(keys)

    shards, blocks, objects = (large / small for small, large in zip(written(1), written(8), strict=True))
    assert shards > 6 and blocks > 5
    assert objects < 1.5 * max(shards, blocks)
