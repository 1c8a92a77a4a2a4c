"""Which text a stage reads, given the view settings of its job."""

from itertools import takewhile

from rsv_stream.errors import RsvError
from rsv_stream.method.contexts import SYNTACTIC_KINDS
from rsv_stream.runtime.stage import Parts
from rsv_stream.settings import Settings
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import part_name
from rsv_stream.store.views import VIEWS
from rsv_stream.store.where import Where


def check_view(settings: Settings) -> None:
    """Refuse what can be refused before any text is read."""
    Where.parse(settings.where)
    if settings.phrases and settings.context in SYNTACTIC_KINDS:
        raise RsvError(
            f"--phrases would break the trees of --context {settings.context}: give --phrases none"
        )


def views_of(parts: Parts, before: str | None = None) -> list[str]:
    """The stages that rewrite this job's text; with `before`, those that come before that one."""
    return [name for name in takewhile(lambda name: name != before, VIEWS) if name in parts.stages]


def counted_text(parts: Parts, before: str | None = None) -> StoredCorpus:
    """The text after those stages, which are run if they must be."""
    views = views_of(parts, before)
    return StoredCorpus.of(parts.record(views[-1])) if views else parts.corpus


def text_identity(parts: Parts, before: str | None = None) -> str:
    """A fingerprint of that text as it is stored: with its documents, and cut into these segments."""
    views = views_of(parts, before)
    segments = [(segment.key, segment.length) for segment in parts.corpus.segments]
    return (
        parts.name(views[-1])
        if views
        else part_name("segments", segments, *filter(None, [parts.corpus.metadata]))
    )


def counted_content(parts: Parts, before: str | None = None) -> str:
    """A fingerprint of its tokens alone. Only `--where` makes them depend on file names and fields."""
    views = views_of(parts, before)
    content = parts.name("subset") if "subset" in views else parts.corpus.content
    if "unique" in views:
        content = part_name("content", content, "unique", compares_trees(parts.job.settings))
    if "joined" in views:
        content = part_name("content", content, parts.name("phrases"))
    return content


def compares_trees(settings: Settings) -> bool:
    """Whether a duplicate must have the same tree. Or else the counts would depend on which comes first."""
    return settings.context in SYNTACTIC_KINDS
