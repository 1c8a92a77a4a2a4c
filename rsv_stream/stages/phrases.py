"""text → a list of phrases, given or found → the same text with each phrase as one token.

The list stays with the model, whose queries need it.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY, Documents, Text
from rsv_stream.corpus.normalise import NUMBER, Spelling
from rsv_stream.corpus.tokens.tokeniser import tokenise
from rsv_stream.errors import RsvError
from rsv_stream.io import tables
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.outputs import from_cell
from rsv_stream.limits import Limits
from rsv_stream.messages import listing, warn
from rsv_stream.method import phrases
from rsv_stream.method.contexts import Contexts
from rsv_stream.method.phrases import BREAK, ENGLISH_CONNECTORS, MOST_UNITS, WORD, Matcher, tallied
from rsv_stream.method.strings import Strings, falling
from rsv_stream.model.phrases import Joiner
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.merge_tree import Merge, Series, pieces_of
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step, advance
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array, offsets_of
from rsv_stream.stages import views
from rsv_stream.stages.count import MARGIN, CountInput, TokenRange, count_inputs, read_stream
from rsv_stream.stages.views import (
    Rewritten,
    TextSegment,
    counted_content,
    counted_text,
    rewrite,
    rewriting_cost,
    rewriting_step,
    text_identity,
)
from rsv_stream.stages.vocabulary import count_words, default_min_count
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.parts import pack, unpack
from rsv_stream.store.phrases import PhraseList
from rsv_stream.store.run import Record, Run, part_name

_MOST_TOKENS = 30  # of a listed phrase
_LEAST_COUNT = 5  # rarer pairs get the highest scores by chance
_SCORING = "scoring phrases"
_FOUND = ("keys", "counts", "scores")

_SECONDS_PER_TOKEN, _SCRATCH_PER_TOKEN = 60e-9, 3
_BYTES_PER_PHRASE = 500

Edge = tuple[list[int], list[int]]  # see `_edge`


# The user's own list of phrases: `--phrases FILE`.


def read_phrase_file(settings: Settings) -> list[str]:
    """The first column of each line, with single spaces. Nothing if the settings name no file."""
    name = settings.phrases
    if name is None or name == "auto":
        return []
    try:
        name, lines = tables.read_lines(name)
    except RsvError as error:
        raise RsvError(f"cannot read the phrases: {error}. Give --phrases auto, or a file") from None
    # A phrase may hold a comma, so only a file that is named as CSV is split at commas.
    table = tables.table_of(name, lines, tables.DELIMITERS if tables.is_csv(name) else "\t")
    columns = (from_cell(entry).strip('"').split() for entry in tables.entries(table))
    phrases = {
        " ".join(words if len(words) > 1 else re.findall("[^_]+", "".join(words))) for words in columns
    }
    if not phrases - {""}:
        raise RsvError(f"the list of phrases {name} is empty: it needs a phrase on each line")
    return sorted(phrases - {""})


def tokenised_phrases(typed: Sequence[str], corpus: StoredCorpus) -> PhraseList:
    """Each phrase matches both its words as they stand, and the tokens that prose is split into."""
    settings = Settings.of({**corpus.settings, "tokenizer": None, "language": corpus.language})
    spelling, words, single = Spelling.of(vars(settings)), dict[str, str](), list[str]()
    for phrase, prose in zip(typed, _as_prose(typed, settings), strict=True):
        if len(prose) > _MOST_TOKENS:
            raise RsvError(f"{phrase[:60]!r}... is too long for a phrase: the list needs one on each line")
        readings = [each for each in (prose, [*map(spelling.of_token, phrase.split())]) if len(each) > 1]
        word = "_".join(map(spelling.of_word, phrase.split()))
        words |= {" ".join(tokens): word for tokens in readings}
        if not readings:
            single.append(phrase)
    if not words:
        raise RsvError(f"no phrase of the list has two words or more: {listing(single)}")
    if single:
        warn(f"these are single words, so there is nothing to join: {listing(single)}")
    if folded := sorted({word for word in words.values() if NUMBER in word}):
        warn(f"any number matches in {listing(folded)}: --no-fold-numbers keeps numbers apart")
    return PhraseList(pack(words.values()), pack(words), np.full(len(words), np.nan))


def _as_prose(lines: Sequence[str], settings: Settings) -> list[list[str]]:
    data = [line.encode() + b"\n" for line in lines]
    text = Text(b"".join(data), documents=Documents(offsets_of(list(map(len, data)))[:-1]))
    (segment,) = tokenise([text], settings, ReadReport())
    types, parts = unpack(segment.types), np.split(segment.tokens, segment.documents.starts)[1:]
    return [[types[token] for token in part.tolist() if token != BOUNDARY] for part in parts]


# Finding phrases by their counts: `--phrases auto`.


def find_phrases(job: Job, part: str, corpus: StoredCorpus) -> int:
    """Write the part's list, and return its length."""
    run, settings = job.run, job.settings
    keys = [segment.key for segment in corpus.segments]
    scratch = [part_name("partial", part, keys, name) for name in ("words", "pairs", "longer")]
    min_count = max(_LEAST_COUNT, settings.min_count or default_min_count(corpus.tokens))
    words = run.once(scratch[0], partial(_count_words, job, scratch[0], corpus, min_count))["words"]
    rule = min_count, settings.phrase_threshold, settings.max_words
    inputs, found = count_inputs(corpus.segments, settings.limits), 0
    for earlier, own in ((None, scratch[1]), (scratch[1], scratch[2])):
        if words + found > MOST_UNITS:
            raise RsvError(f"--phrases auto takes at most {MOST_UNITS:,} words and pairs: give --max-words")
        finder = _Round(run, own, scratch[0], words, earlier, corpus.tokens, *rule)
        found += run.once(own, partial(_find, job, finder, inputs, found))["found"]
    step = Step(_SCORING, memory.ranking(words + 5 * found), lower="--max-words")
    count = job.tasks.one(partial(_write_list, run, part, *scratch), step)
    job.spent.extend(scratch)
    return count


def connectors_of(settings: Settings) -> set[str]:
    given = settings.connectors
    return {word.casefold() for word in (ENGLISH_CONNECTORS if given is None else given)}


def _count_words(job: Job, part: str, corpus: StoredCorpus, min_count: int) -> Record:
    record = count_words(job, part, corpus.segments, min_count)
    step = Step(_SCORING, memory.ranking(record["words"]), lower="--max-words")
    job.tasks.one(partial(_write_roles, job.run, part, connectors_of(job.settings)), step)
    return record


def _write_roles(run: Run, part: str, connectors: set[str]) -> None:
    """For each id of a stream. Punctuation, `'s`, `<num>` and rare words are in no phrase."""
    words = unpack(run.read(f"{part}/words"))
    roles = np.full(_ids(len(words)).rare + 1, BREAK, np.uint8)
    roles[: len(words)] = [WORD if word[0].isalnum() else BREAK for word in words]
    rows = [row for row, word in enumerate(words) if word.casefold() in connectors]
    roles[rows] = np.minimum(np.arange(len(rows)) + 1, BREAK)
    run.write_arrays(part, {"roles": roles})


def _ids(words: int) -> Contexts:
    return Contexts("left", 1, words)


@dataclass(frozen=True)
class _Round:
    """The tasks of one round."""

    run: Run
    part: str
    vocabulary: str
    words: int
    earlier: str | None  # the part of the first round, in the second
    tokens: int
    min_count: int
    threshold: float
    most: int | None

    def count(self, work: tuple[str, CountInput]) -> Record:
        key, text = work
        return self.run.once(key, lambda: {"pieces": self._write_tallies(key, self._candidates(text))})

    def score(self, merge: Merge) -> Record:
        return self.run.record(merge.key) or self._write_strong(merge)

    def gather(self, keys: Sequence[str]) -> int:
        found = {name: np.concatenate([self.run.read(f"{key}/{name}") for key in keys]) for name in _FOUND}
        rows = np.argsort(-found["counts"], kind="stable")[: self.most]
        self.run.write_arrays(self.part, {name: values[rows] for name, values in found.items()})
        return len(rows)

    def _candidates(self, text: CountInput) -> Array:
        words, roles = (self.run.read(f"{self.vocabulary}/{name}") for name in ("words", "roles"))
        stream, own, _ = read_stream(self.run, text, words, _ids(self.words), False)
        if not self.earlier:
            return phrases.word_pairs(stream, own, roles)
        return phrases.phrase_pairs(stream, own, roles, self.run.read(f"{self.earlier}/keys"), self.words)

    def _write_tallies(self, task: str, keys: Array) -> Series:
        keys.sort()
        pieces = []
        for span in pairwise(views.even_edges(-(-len(keys) // self.run.limits.piece_entries))):
            advance(0)  # a chance to stop
            pieces.append(views.write_piece(self.run, task, tallied(keys[views.between(keys, *span)]), *span))
        return pieces

    def _write_strong(self, merge: Merge) -> Record:
        rows = views.merged(self.run, merge, add=True)
        rows = rows[rows[:, 1] >= self.min_count]
        keys, counts = rows[:, 0], rows[:, 1].astype(np.int64)
        frequencies = self.run.read(f"{self.vocabulary}/frequencies")
        if self.earlier:
            frequencies = np.concatenate([frequencies, self.run.read(f"{self.earlier}/counts")])
        scores = phrases.npmi(keys, counts, frequencies, self.tokens)
        strong = scores > self.threshold
        found = {"keys": keys[strong], "counts": counts[strong], "scores": scores[strong]}
        return self.run.write(merge.key, {"found": int(strong.sum())}, found)


def _find(job: Job, finder: _Round, inputs: Sequence[CountInput], earlier: int) -> Record:
    """`earlier` is the number of the first round's phrases."""
    limits = job.settings.limits

    def count(leaves: str) -> list[Series]:
        step = _counting(
            [each.length for each in inputs], finder.words + earlier, limits, bool(finder.earlier)
        )
        keyed = [(f"{leaves}/input-{number:06}", each) for number, each in enumerate(inputs)]
        return list(map(pieces_of, job.tasks.map(finder.count, keyed, step)))

    identity = finder.part, [each.own for each in inputs]
    tree = views.table_tree(job, _SCORING, identity, len(inputs), count, add=True)
    merges = views.last_merges(tree, finder.part)
    step = views.merging_step(_SCORING, limits, merges, 16 * (finder.words + earlier))
    found = sum(record["found"] for record in job.tasks.map(finder.score, merges, step))
    step = Step(_SCORING, memory.ranking(found), lower="--phrase-threshold")
    found = job.tasks.one(partial(finder.gather, [merge.key for merge in merges]), step)
    tree.remove()
    return {"found": found}


def _counting(lengths: list[int], units: int, limits: Limits, second: bool) -> Step:
    """A token has an id, and one key in the first round or up to three in the second."""
    tokens = max(lengths)
    needs = (28 if second else 12) * tokens + 16 * min(tokens, limits.piece_entries) + memory.ranking(units)
    label = "counting phrases" if second else "counting pairs"
    return Step(label, needs, lengths, "tokens", lower="--max-words")


def _write_list(run: Run, part: str, vocabulary: str, *rounds: str) -> int:
    """The most frequent first. A phrase that can be split in several ways has its best score."""
    keys, counts, scores = (
        np.concatenate([run.read(f"{each}/{name}") for each in rounds]) for name in _FOUND
    )
    words, roles = Strings.of(run.read(f"{vocabulary}/words")), run.read(f"{vocabulary}/roles")
    best = np.argsort(-scores)
    ids = phrases.word_ids(keys[best], run.read(f"{rounds[0]}/keys"), roles, len(words.hashes))
    text = words.take(ids[ids >= 0])
    ends = np.flatnonzero(text == ord("\n"))
    text[np.delete(ends, np.cumsum((ids >= 0).sum(axis=1)) - 1)] = ord(" ")
    spelt = Strings.of(text)
    firsts, _ = spelt.distinct()
    rows = firsts[falling(Strings.of(spelt.take(firsts)), counts[best][firsts])]
    parts = spelt.take(rows)
    joined = np.where(parts == ord(" "), np.uint8(ord("_")), parts)
    PhraseList(joined, parts, scores[best][rows]).write(run, part)
    return len(rows)


def finding_steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    counting = _counting([sizes.count_tokens], sizes.words, settings.limits, second=True)
    return [(counting, sizes.blocks), (views.merging_step(_SCORING, settings.limits), sizes.blocks)]


def _list(job: Job, part: str, parts: Parts) -> Record:
    if job.settings.phrases == "auto":
        return {"count": find_phrases(job, part, counted_text(parts, "joined"))}
    phrases = tokenised_phrases(job.phrases, parts.corpus)
    phrases.write(job.run, part)
    job.run.write_arrays(part, {"typed": pack(job.phrases)})  # for updates, since the file may be gone
    return {"count": len(set(unpack(phrases.words)))}


def _identity(settings: Settings, parts: Parts) -> list[Any]:
    if settings.phrases == "auto":
        rule = settings.min_count, settings.max_words, settings.phrase_threshold
        return [counted_content(parts, "joined"), *rule, sorted(connectors_of(settings))]
    return [parts.job.phrases, parts.corpus.settings, parts.corpus.language]


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    return finding_steps(settings, sizes) if settings.phrases == "auto" else []


def _cost(settings: Settings, sizes: Sizes) -> Cost:
    tokens = sizes.tokens if settings.phrases == "auto" else 0
    return Cost(_SECONDS_PER_TOKEN * tokens, transient=_SCRATCH_PER_TOKEN * tokens)


PHRASES = Stage(
    name="phrases",
    label="phrases",
    reads=("subset", "unique"),
    settings=(),  # which of them count depends on where the list comes from
    keep=Keep.WITH_MODEL,
    make=_list,
    steps=_steps,
    cost=_cost,
    applies=lambda settings: bool(settings.phrases),
    identity=_identity,
    describe=lambda record: {"phrase_count": record["count"]},
)


# Joining them.


def _join(job: Job, part: str, parts: Parts) -> Record:
    before, phrases = counted_text(parts, "joined"), parts.name("phrases")
    segments = before.segments
    step = _step(job.settings, parts.record("phrases")["count"], [segment.length for segment in segments])
    inputs = count_inputs(segments, replace(job.settings.limits, segment_tokens=0))  # one for each segment
    continued = [each for each in inputs if each.after]
    edges = iter(job.tasks.map(partial(_edge, job.run, phrases), continued, step.alone()))
    extras, taken = [], 0
    for each in inputs:
        following, takes = next(edges) if each.after else ([], [])
        extras.append((taken, following))
        taken = takes[taken] if takes else 0
    after, _ = rewrite(job, part, before, partial(_joined, phrases), extras, step)
    texts = [
        replace(text, sources=[replace(source, parsed=False) for source in text.sources])
        for text in after.texts
    ]
    return asdict(replace(after, texts=texts))


def _edge(run: Run, phrases: str, text: CountInput) -> Edge:
    """Works out how a phrase may cross the end of a segment whose last sentence goes on.

    Returns the matcher's numbers of the following tokens, and how many of those the segment's last phrase
    takes. The second is a list, indexed by how many of the segment's own first tokens an earlier phrase took.
    That rarely matters, so only the segment's end is read, unless it is a long run such as `bora bora`.
    """
    matcher, (own,) = Matcher(run.read(f"{phrases}/parts")), text.own
    following = np.concatenate([_numbers(run, matcher, each) for each in text.after])[: matcher.longest]
    for start in (max(0, own.stop - MARGIN), 0):
        numbers = np.concatenate([_numbers(run, matcher, own._replace(start=start)), following])
        takes = [matcher.find(numbers, taken, own.stop - start)[3] for taken in range(matcher.longest)]
        if len(set(takes)) == 1:
            break
    return following.tolist(), takes


def _numbers(run: Run, matcher: Matcher, tokens: TokenRange) -> Array:
    ids = run.read(f"{tokens.key}/tokens", tokens.start, tokens.stop)
    types, present = Strings.of(run.read(f"{tokens.key}/types")), np.unique(ids)
    numbers = np.empty(len(types.hashes), np.int32)
    numbers[present] = matcher.numbers(types.take(present))
    return numbers[ids]


def _joined(phrases: str, run: Run, old: TextSegment, extra: tuple[int, list[int]]) -> Rewritten:
    (taken, following), documents = extra, old.documents(run)
    joiner = Joiner(PhraseList.read(run, phrases))
    segment, _ = joiner.join(old.read(run, documents.starts), taken, np.array(following, np.int32))
    return Rewritten(segment, documents, {})


def _step(settings: Settings, phrases: int, lengths: list[int] | None = None) -> Step:
    return rewriting_step("joining phrases", settings.limits, lengths, _BYTES_PER_PHRASE * phrases)


JOINED = Stage(
    name="joined",
    label="join",
    reads=("phrases",),
    settings=(),
    keep=Keep.WITH_TEXT,
    make=_join,
    steps=lambda settings, sizes: [(_step(settings, sizes.words // 2), sizes.blocks)],
    cost=lambda _, sizes: rewriting_cost(sizes),
    applies=lambda settings: bool(settings.phrases),
    identity=lambda _, parts: [text_identity(parts, "joined"), parts.name("phrases")],
)
