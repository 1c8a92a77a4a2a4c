"""`Study`, `change` and `examples`. Numba and Dask are imported only by the methods that need them."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.io.outputs import output_file
from rsv_stream.limits import Limits
from rsv_stream.messages import ProgressCallback, warn, without_folders
from rsv_stream.model.description import ModelText
from rsv_stream.model.model import Model, load, stored_model
from rsv_stream.runtime.progress import with_notebook_bar
from rsv_stream.settings import Settings
from rsv_stream.store.fields import Value
from rsv_stream.store.where import Where
from rsv_stream.studies.results import (
    Association,
    Example,
    Neighbor,
    Position,
    Results,
    Similarity,
    Usage,
    WordChange,
)
from rsv_stream.studies.sentences import ContextTable, is_word, typical_sentences
from rsv_stream.studies.units import FEWEST, Units, group_documents, make_units

if TYPE_CHECKING:
    from rsv_stream.studies.measures import Measures
    from rsv_stream.studies.uses import UseReader

Words = str | Iterable[str]
RunOrModel = Model | str | os.PathLike[str]

_WORDS_AT_ONCE = 50  # whose sampled sentences are held together


class Study:
    """The documents of a run, in groups, and what can be asked about their words.

    Each method returns a list of named tuples, which has `to_pandas()` and shows as a table in Jupyter.

    Parameters
    ----------
    run
        A run that still holds its text, or its model.
    by
        The field whose values make the groups. Without it all documents are one group.
    cuts
        Numbers or dates. Each is the first value of a new period.
    where
        Conditions that pick documents, such as `"year>=1945"`.
    cluster
        A field, such as the author. Documents with the same value are permuted and resampled together.
        By default it is the coarsest field that is nested in the groups and leaves enough units.
        `"none"` takes every document as independent.
    level
        How often an interval should hold the true value.
    seed
        Of the permutations.
    workers, memory, scheduler, quiet, progress
        As for `train`. They say how `change` runs, and no result depends on them.
    limits
        For tests: the sizes at which work is divided.

    Examples
    --------
    >>> import rsv_stream
    >>> study = rsv_stream.Study("speeches.zarr", by="year", cuts=[1915, 1970])
    >>> study.change(top=10).to_pandas()
    """

    def __init__(
        self,
        run: RunOrModel,
        *,
        by: str | None = None,
        cuts: Value | Iterable[Value] | None = None,
        where: Words | None = None,
        cluster: str | None = None,
        level: float = 0.95,
        seed: int = 0,
        workers: int | None = None,
        memory: int | str | None = None,
        scheduler: str | None = None,
        quiet: bool = False,
        progress: ProgressCallback | None = None,
        limits: Limits | None = None,
    ) -> None:
        if not 0 < level < 1:
            raise RsvError(f"--level must lie between 0 and 1, such as 0.95, not {level}")
        running = {"workers": workers, "memory": memory, "scheduler": scheduler, "progress": progress}
        self._settings = Settings.of({**running, "quiet": quiet, "seed": seed, "limits": limits or Limits()})
        self.model = run if isinstance(run, Model) else load(run)
        self.by, self._cluster, self.level, self._where = by, cluster, level, Where.parse(where)
        self._text = ModelText(stored_model(self.model))
        if isinstance(cuts, str) or not isinstance(cuts, Iterable):
            cuts = [] if cuts is None else [cuts]
        self._groups = group_documents(self._text, self._where, by, map(str, cuts))
        #: The number of documents in each group, in order.
        self.groups = dict(zip(self._groups.names, self._groups.documents, strict=True))
        #: Whether the groups are periods, numbers or dates.
        self.ordered = self._groups.ordered

    def __repr__(self) -> str:
        return f"<Study of {self._title}: {sum(self.groups.values()):,} documents>"

    @property
    def cluster(self) -> str | None:
        """The field whose documents are resampled together, whether it was named or chosen."""
        return self._units.cluster

    def change(
        self, words: Words | None = None, *, top: int | None = 20, min_count: int = 50, among: int = 20_000
    ) -> Results[WordChange]:
        """The words whose use differs most between the groups, the most changed first.

        Parameters
        ----------
        words
            Test just these, however rare. `q` then allows for only so many tests.
        top
            How many to return, or None for all that were tested.
        min_count, among
            Test the words with so many uses in the groups, among so many of the most frequent.

        Returns
        -------
        A `WordChange` for each word, with `score`, `p` and `q`.

        Examples
        --------
        >>> [each.word for each in study.change(top=None) if each.q < 0.05]
        """
        from rsv_stream.studies.ranking import rank_words

        if self.by is None:
            raise RsvError("a change lies between groups of documents: name a field with --by")
        _check_counts(top=1 if top is None else top, min_count=min_count, among=among)
        if words is None:
            frequent = self.model.words[: min(among, int((self.model.frequencies >= min_count).sum()))]
            asked = [word for word in frequent if is_word(word)]
        else:
            asked, min_count = self._known(words), 1
        reader = self._reader
        with with_notebook_bar(self._settings) as settings:
            found = rank_words(reader, asked, self._groups.names, min_count, self.level, settings)
        needs = f"{FEWEST} or more {self._units.noun} in each of two groups"
        if words is None and not found:
            raise RsvError(
                f"too few documents or uses to compare: no word has {min_count} uses and is in {needs}. "
                "Lower --min-count, or make larger groups"
            )
        if words is not None and (missing := sorted(set(asked) - {each.word for each in found})):
            warn(f"too few documents to compare {', '.join(missing)}: a word must be in {needs}")
        if words is None:
            self._warn_if_weak(found)
        return Results(found[:top], f"Change in {self._title} ({len(found):,} tested)")

    def usage(self, words: Words, *, neighbors: int = 8, examples: int = 3) -> Results[Usage]:
        """How each word is used in each group. Over periods, this is its time series.

        Parameters
        ----------
        words
            One word or several.
        neighbors, examples
            How many of each to give for a group.

        Returns
        -------
        A `Usage` for each word and group: frequency, distance with its interval, neighbours and sentences.

        Examples
        --------
        >>> study.usage("power").to_pandas().plot(x="group", y="distance")
        """
        _check_counts(0, neighbors=neighbors, examples=examples)
        rows = [row for block in self._blocks(words) for row in self._usage(block, neighbors, examples)]
        return Results(rows, f"Usage in {self._title}")

    def neighbors(self, words: Words, *, top: int = 10, among: int | None = None) -> Results[Neighbor]:
        """The words nearest to a word as each group uses it.

        Parameters
        ----------
        words
            One word or several.
        top
            How many to give for a word and a group.
        among
            Search only so many of the most frequent words.

        Returns
        -------
        A `Neighbor` for each, with its cosine and an interval.

        Examples
        --------
        >>> study.neighbors("union", top=5)
        """
        _check_counts(top=top, among=1 if among is None else among)
        asked, rows = self._known(words), []
        for word, uses in zip(asked, self._reader.read(asked), strict=True):
            near = [
                self._measures.neighbors(word, uses, group, top, among) for group in range(len(self.groups))
            ]
            if empty := [name for name, found in zip(self.groups, near, strict=True) if not found]:
                warn(f"too few documents have {word!r} to find its neighbours in: {', '.join(empty)}")
            rows += [each for found in near for each in found]
        return Results(rows, f"Neighbours in {self._title}")

    def similarity(self, first: str, second: str) -> Results[Similarity]:
        """The cosine of two words as each group uses them.

        Parameters
        ----------
        first, second
            The two words.

        Returns
        -------
        A `Similarity` for each group, with an interval.

        Examples
        --------
        >>> study.similarity("power", "energy")
        """
        rows = self._measures.similarity(*self._known(first), *self._known(second))
        return Results(rows, f"Similarity in {self._title}")

    def axis(self, words: Words, *, start: Words, end: Words) -> Results[Position]:
        """Where words lie between two poles, in each group.

        Parameters
        ----------
        words
            The words to place.
        start, end
            The words of each pole. A position above 0 is nearer to `end`.

        Returns
        -------
        A `Position` for each word and group, with an interval.

        Examples
        --------
        >>> study.axis(["farmers", "banks"], start=["poor", "poverty"], end=["rich", "wealth"])
        """
        rows = self._measures.axis(self._known(words), self._listed(start), self._listed(end))
        return Results(rows, f"Positions in {self._title}")

    def weat(self, x: Words, y: Words, a: Words, b: Words) -> Results[Association]:
        """The effect size of the word embedding association test (Caliskan et al., 2017), in each group.

        Parameters
        ----------
        x, y
            The two lists of targets.
        a, b
            The two lists of attributes. An effect above 0 pairs `x` with `a`, and `y` with `b`.

        Returns
        -------
        An `Association` for each group, with an interval.

        Examples
        --------
        >>> study.weat(["army", "navy"], ["schools", "trade"], ["war", "enemy"], ["peace", "friends"])
        """
        return Results(self._measures.weat([*map(self._listed, (x, y, a, b))]), f"WEAT in {self._title}")

    def write_page(
        self,
        path: str | os.PathLike[str],
        changes: Results[WordChange] | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        """Write one HTML page that needs no network, whole or not at all.

        Parameters
        ----------
        path
            The file.
        changes
            The words to show, as `change` gave them. By default they are the 20 most changed.
        overwrite
            Replace the file even if it is an input of the run, or was not written by this package.

        Examples
        --------
        >>> study.write_page("study.html", study.change(["power", "union"]))
        """
        from rsv_stream.studies.page import About, study_page

        with output_file(path, inputs=stored_model(self.model).inputs(), overwrite=overwrite) as stream:
            changes = self.change() if changes is None else changes
            usage = self.usage([each.word for each in changes]) if changes else []
            about = About(self.groups, self.ordered, self.level, self.cluster)
            stream.write(study_page(about, changes, usage).encode())

    def _blocks(self, words: Words) -> list[list[str]]:
        asked = self._known(words)
        return [asked[start : start + _WORDS_AT_ONCE] for start in range(0, len(asked), _WORDS_AT_ONCE)]

    def _usage(self, words: list[str], neighbors: int, examples: int) -> Iterator[Usage]:
        sentences = typical_sentences(self._text, self._table, words, self._groups.of_document, examples)
        for word, uses in zip(words, self._reader.read(words), strict=True):
            for group, figures in enumerate(self._measures.path(uses, self.ordered)):
                count = int(uses.counts[uses.groups == group].sum())
                rate = 1e6 * count / max(1, self._measures.tokens[group])
                near = self._measures.neighbors(word, uses, group, neighbors)
                typical = sentences.get((word, group), [])
                yield Usage(word, self._groups.names[group], count, rate, *figures, near, typical)

    def _examples(self, word: str, top: int) -> Results[Example]:
        _check_counts(top=top)
        row = self.model.find(word)  # a word that is too rare for a vector is still in the text
        form = Spelling.of(self.model.settings).of_word(word)
        token = form if row is None else self.model.words[row]
        found = typical_sentences(self._text, self._table, [token], self._groups.of_document, top)
        if not found or not token:
            self.model.index(word)
            raise RsvError(f"{word!r} is in none of the {self.groups['all']:,} documents of {self._title}")
        return Results(found[token, 0], f"Examples of {token} in {self._title}")

    def _known(self, words: Words) -> list[str]:
        given = [words] if isinstance(words, str) else list(words)
        if not given:
            raise RsvError("a list of words is empty: name at least one")
        return list(dict.fromkeys(self.model.words[self.model.index(word)] for word in given))

    def _listed(self, words: Words) -> list[str]:
        """Leaves out unknown words with a warning, since published lists often have some."""
        given = [words] if isinstance(words, str) else list(words)
        known = [word for word in given if word in self.model]
        if known and len(known) < len(given):
            warn(f"left out, since they have no vector: {', '.join(w for w in given if w not in known)}")
        return self._known(known or given)

    def _warn_if_weak(self, found: list[WordChange]) -> None:
        splits = self._units.splits()
        if self._units.independent and splits < 20 * len(found):
            warn(
                f"too few {self._units.noun} for a strong test: they can be split in only {splits:,} ways, "
                f"so no p is much below {1 / splits:.2g}, and q is small only if many words have changed"
            )

    @property
    def _title(self) -> str:
        return (
            without_folders(self._text.run.name)
            + f" by {self.by}" * bool(self.by)
            + f" where {self._where.for_sharing()}" * bool(self._where)
        )

    @cached_property
    def _table(self) -> ContextTable:
        return ContextTable.of(self.model)

    @cached_property
    def _units(self) -> Units:
        most, seed = self._settings.limits.study_units, self._settings.seed
        return make_units(self._text, self._groups, self._cluster, most, seed)

    @cached_property
    def _reader(self) -> "UseReader":
        from rsv_stream.studies.uses import UseReader

        return UseReader(self._text.run, self._table, self._units, self._settings.limits.study_bytes)

    @cached_property
    def _measures(self) -> "Measures":
        from rsv_stream.studies.measures import Measures
        from rsv_stream.studies.uses import Space

        space = Space.fit(self.model, self._text, self._table)
        return Measures(self._reader, space, self._groups.names, self.level)


def examples(run: RunOrModel, word: str, *, where: Words | None = None, top: int = 10) -> Results[Example]:
    """Sentences of a run's text that hold a word, the most typical first.

    Parameters
    ----------
    run
        A run that still holds its text, or its model.
    word
        Any token of the text, even one that is too rare for a vector.
    where
        Conditions that pick documents, such as `"year>=1945"`.
    top
        How many sentences to give.

    Returns
    -------
    An `Example` for each sentence, with its source and its document's fields.

    Examples
    --------
    >>> import rsv_stream
    >>> rsv_stream.examples("speeches.zarr", "power", where="year<1900")[0].sentence
    """
    return Study(run, where=where)._examples(word, top)


def change(
    run: RunOrModel,
    by: str,
    *,
    cuts: Value | Iterable[Value] | None = None,
    where: Words | None = None,
    cluster: str | None = None,
    words: Words | None = None,
    top: int | None = 20,
) -> Results[WordChange]:
    """The words whose use differs most between groups of documents: `Study(...).change(...)` in one call.

    Parameters
    ----------
    run, by, cuts, where, cluster
        As for `Study`, which has more options.
    words, top
        As for `Study.change`.

    Returns
    -------
    A `WordChange` for each word, with `score`, `p` and `q`, the most changed first.

    Examples
    --------
    >>> import rsv_stream
    >>> rsv_stream.change("speeches.zarr", "year", cuts=[1915])[0].word
    """
    return Study(run, by=by, cuts=cuts, where=where, cluster=cluster).change(words, top=top)


def _check_counts(least: int = 1, **counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral) or count < least:
            raise RsvError(f"{name} must be a whole number from {least} up, not {count!r}")
