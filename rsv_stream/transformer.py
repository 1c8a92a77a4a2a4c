"""Document vectors for scikit-learn."""

import dataclasses
import inspect
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

import rsv_stream
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.model.documents import (
    Document,
    checked_texts,
    document_means,
    document_vectors,
    text_segments,
)
from rsv_stream.model.model import Model, load, model_terms, stored_model
from rsv_stream.model.terms import Terms
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.settings import Settings, names_in
from rsv_stream.store.phrases import PhraseList

_READING = ("format", "unwrap")
_TRAINING = (*names_in("tokens", "method"), "phrases", "workers", "memory", "scheduler")
_SETTINGS = (*_READING, *_TRAINING)
# The name `transform` is taken by the method.
_PARAMETERS = {name: "transformation" if name == "transform" else name for name in _SETTINGS}


class RsvVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns word vectors from texts, and turns each text into one vector.

    A text is a string or a list of tokens. The fitted `word_vectors_` are held in memory, so a pickle needs
    no run.

    Parameters
    ----------
    run : str or path, optional
        With a run, `fit` takes its vectors and trains nothing.
    pooling : {'weighted', 'mean'}
        What `Model.encode` gives, or the plain mean of the words' vectors.
    **settings
        Those of `rsv_stream.train`, with `transformation` for `transform`. None leaves the default.

    Examples
    --------
    >>> RsvVectorizer("wiki.zarr").fit_transform(["The king spoke."])
    """

    pooling = "mean"  # of a pickle from version 0.2.0
    _terms: Terms | None = None
    _phrases = PhraseList()

    def __init__(
        self, run: str | os.PathLike[str] | None = None, *, pooling: str = "weighted", **settings: Any
    ) -> None:
        for name in settings.keys() - _PARAMETERS.values():
            raise TypeError(f"{type(self).__name__} has no parameter {name!r}")
        self.run, self.pooling = run, pooling
        for name in _PARAMETERS.values():
            setattr(self, name, settings.get(name))

    # scikit-learn finds an estimator's parameters in this signature.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            *list(inspect.signature(__init__).parameters.values())[:-1],
            *(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
                for name in _PARAMETERS.values()
            ),
        ]
    )

    def fit(self, X: Iterable[Document] = (), y: object = None) -> Self:
        """Train word vectors on the texts, or take those of the run.

        Parameters
        ----------
        X : iterable of str or of token lists
            The texts. They are not read if there is a run.
        y : ignored
            A pipeline passes it.

        Returns
        -------
        RsvVectorizer
            This one, with `word_vectors_`.

        Examples
        --------
        >>> vectorizer = RsvVectorizer("wiki.zarr").fit()
        """
        if self.pooling not in ("mean", "weighted"):
            raise RsvError(f"pooling must be 'mean' or 'weighted', not {self.pooling!r}")
        if self.run is None:
            with tempfile.TemporaryDirectory(prefix="rsv-") as folder:
                texts, run = checked_texts(X), Path(folder, "run.zarr")
                self._keep(rsv_stream.train(texts, run, quiet=True, **self._given(_SETTINGS)))
        elif unused := self._given(set(_TRAINING) - {"tokenizer"}):
            raise RsvError(
                f"nothing is trained when a run is given: leave out {', '.join(unused)}, or the run"
            )
        else:
            self._keep(load(self.run))
        return self

    def transform(self, X: Iterable[Document]) -> Floats:
        """A vector for each text.

        Parameters
        ----------
        X : iterable of str or of token lists
            The texts.

        Returns
        -------
        numpy.ndarray
            A float32 row for each text, of zeros for one without tokens.

        Examples
        --------
        >>> rows = RsvVectorizer("wiki.zarr").fit().transform(["The king spoke."])
        """
        check_is_fitted(self)
        segments = text_segments(
            checked_texts(X), self._tokenising, self._tokenising.group("tokens"), self._phrases
        )
        if self._terms is None:
            return document_means(self.word_vectors_, segments)
        return document_vectors(self._terms, self._terms.dim, segments)

    def fit_transform(self, X: Iterable[Document], y: object = None) -> Floats:
        texts = list(checked_texts(X))  # an iterator is good for only one pass
        return self.fit(texts).transform(texts)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks the later parameters."""
        super().__setstate__(dict.fromkeys(_PARAMETERS.values()) | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, _PARAMETERS[name])) is not None}

    def _keep(self, model: Model) -> None:
        tokens = {name: model.settings[name] for name in names_in("tokens")}
        if tokens["tokenizer"] != self._given(["tokenizer"]).get("tokenizer"):
            raise RsvError(
                "a run's tokeniser is imported only when it is named, and no other will do: "
                f"give tokenizer={tokens['tokenizer']!r}"
            )
        reading = self._given(_READING)
        if reading.get("format", "auto") == "auto":
            reading["format"] = stored_model(model).plain_format
        self._tokenising = Settings.of(tokens | reading)
        self.word_vectors_ = WordVectors(model.words, model.vectors, **vars(Spelling.of(tokens)))
        self.word_vectors_.unknown = model.unknown
        self._terms = model_terms(model) if self.pooling == "weighted" else None
        if self._terms:
            self._tokenising = dataclasses.replace(self._tokenising, fold_numbers=False)
        self._phrases = stored_model(model).phrases
        self._n_features_out = model.dim
