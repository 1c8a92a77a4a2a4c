"""A user's tokeniser, named as module:function."""

import pkgutil
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rsv_stream.corpus.batches import Batch, Documents, Text, joined_documents, rewritten
from rsv_stream.corpus.respelling import GERSHAYIM, respell
from rsv_stream.errors import RsvError

MAX_LINE_BYTES = 64_000_000


def tokenised_by(name: str, batches: Iterable[Batch], token_rules: int) -> Iterator[Batch]:
    """The batches with all prose tokenised. The function sees whole lines, wherever the batches were cut."""
    tokeniser = _Tokeniser(name, token_rules)
    held, begun = bytearray(), Documents()  # a line that goes on, and the document that begins with it
    for batch in batches:
        if not isinstance(batch, Text) or batch.tokenised:
            yield batch
            continue
        documents = joined_documents([begun, batch.documents], [0, len(held)])
        end = max(map(batch.data.rfind, (b"\n", b"\r"))) + 1 if batch.following else len(batch.data)
        done = len(held) + end if end or not batch.following else 0
        held += batch.data
        if done:
            yield tokeniser.apply(bytes(held[:done]), documents.between(0, done), batch.language)
        begun = documents.between(done, len(held))
        del held[:done]
        if len(held) > MAX_LINE_BYTES:
            raise RsvError(
                f"a line is longer than the {MAX_LINE_BYTES:,} bytes that --tokenizer takes: "
                "break the text into paragraphs, or tokenise it first and use --format tokens"
            )
        following, language = batch.following, batch.language
    if held:  # the shard ends inside a line
        last = tokeniser.apply(bytes(held), begun, language)
        yield Text(last.data.removesuffix(b"\n"), True, following, last.documents, language)


class _Tokeniser:
    def __init__(self, name: str, token_rules: int) -> None:
        self._flag, self._token_rules = f"--tokenizer {name}", token_rules
        if not re.fullmatch(r"[\w.]+:[\w.]+", name):
            raise RsvError(f"{self._flag} must have the form module:function, such as jieba:lcut")
        try:
            self._function = pkgutil.resolve_name(name)
        except Exception as error:  # importing runs the user's code
            raise RsvError(
                f"{self._flag} cannot be imported ({type(error).__name__}: {error}): check the name, and "
                "install the module or put its folder on PYTHONPATH, on every worker"
            ) from error
        if not callable(self._function):
            raise RsvError(
                f"{self._flag} is not a function: name one that takes a line and returns its tokens"
            )

    def apply(self, data: bytes, documents: Documents, language: str | None) -> Text:
        data, documents = rewritten(data, documents, self._lines)
        return Text(data, True, b"", documents, language)

    def _lines(self, data: bytes) -> bytes:
        lines = (line.decode().strip() for line in data.splitlines())
        return b"".join(self._tokenise(line) + b"\n" if line else b"\n" for line in lines)

    def _tokenise(self, line: str) -> bytes:
        try:
            items = _listed(self._function(line))
            sentences = [items] if not items or isinstance(items[0], str) else map(_listed, items)
            text = "\n".join(map(_joined, sentences))
            if self._token_rules >= 2 and not text.isascii():
                text = respell(text, self._token_rules).replace(GERSHAYIM, '"')
            return text.encode()
        except _WrongTypeError as error:
            raise RsvError(
                f"{self._flag} gave {error} for the line {line[:40]!r}: "
                "it must return a list of strings, or a list of sentences that are lists of strings"
            ) from None
        except Exception as error:
            raise RsvError(
                f"{self._flag} failed on the line {line[:40]!r} ({type(error).__name__}: {error}): "
                "mend the function, or name another"
            ) from error


class _WrongTypeError(Exception):
    def __init__(self, value: object, place: str) -> None:
        super().__init__(f"{type(value).__name__} in place of {place}")


def _listed(value: object) -> list[Any]:
    if isinstance(value, str | bytes | set | dict) or not isinstance(value, Iterable):
        raise _WrongTypeError(value, "a list")
    return list(value)


def _joined(tokens: list[Any]) -> str:
    try:
        return " ".join(map("_".join, map(str.split, tokens)))
    except TypeError:
        raise _WrongTypeError(next(t for t in tokens if not isinstance(t, str)), "a string") from None
