"""From what the user named to a list of files.

In a folder, a glob or an archive, some files are no part of the text: hidden ones, *companions* such as
READMEs and checksums, and our own exports. Files are opened here only to tell exports from text.
"""

import functools
import glob
import heapq
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from rsv_stream.errors import RsvError
from rsv_stream.io import urls
from rsv_stream.io.faults import BadInput, ReadReport
from rsv_stream.io.hosts import Access
from rsv_stream.io.outputs import is_own_output
from rsv_stream.io.remote import is_url, is_web, split_query
from rsv_stream.settings import Settings

_COMPRESSED = r"(\.(gz|bz2|xz|zst))?"
_COMPANION = re.compile(
    r"""(0?0?readme([-_.].*)?
      | (licen[cs]e|copying|copyright|notice|changelog|citation)([-_.](txt|md|rst|html?|cff|mit|apache))*
      | (.*[-_.])?((md5|sha\d+)sums?|checksums?)(\.txt|\.json)?
      | .*\.(dtd|md5|sha\d+|crc|asc|sig|toml)
      | .*-multistream-index\d*\.txt.*
      | (wet|warc|wat)\.paths
      | _success | _metadata | _common_metadata | dataset_infos?\.json | dataset_dict\.json | dumpstatus\.json
      | _temporary | _delta_log | _spark_metadata | _(started|committed)_\w+ | .*_\$folder\$ | .*\._copying_
      | __macosx | thumbs\.db | desktop\.ini | icon\r | @eadir | \$recycle\.bin | lost\+found | __pycache__
      | ~\$.* | ~.*\.tmp | \#.*\# | .*\.(crdownload|\w+\.part) | .*:zone\.identifier
    )"""
    + _COMPRESSED,
    re.IGNORECASE | re.VERBOSE,
)
_BACKUP = re.compile(r"(.+?)(~|\.~\d+~|\.bak|\.orig)")
# A folder that holds one of these is a run, or an export for the projector, model2vec or spaCy.
_MODEL_FOLDERS = (
    {"zarr.json"},
    {"projector_config.pbtxt"},
    {"model.safetensors", "tokenizer.json"},
    {"config.cfg", "meta.json", "vocab"},
)
# Vectors as text, word2vec's binary format, fastText's, npz, and the opening of a report.
_EXPORT = re.compile(
    rb"""(\d+\ \d+\n)? (?=[^\n]*\ -?\d\.\d) (\S++ (\ -?\d[-+.\de]*+){2,}+ \ ?\r?\n){2,}+ [^\n]*+\Z
      | \d+\ \d+\n \S++\ .{0,2000}?[\0-\x08\x0e-\x1a]
      | \xba\x16\x4f\x2f
      | PK\x03\x04.{26}words\.npy
      | <!doctype\ html>\n<html\ lang="en">.{0,200}"default-src\ 'none';\ img-src\ data:;\ style-src
    """,
    re.DOTALL | re.VERBOSE,
)
_HUGGING_FACE = re.compile(r"state\.json|cache-[0-9a-f]{16}.*\.arrow")
_TREEBANK = re.compile(r"stats\.xml|eval\.log|CONTRIBUTING\.md|not-to-release")
_TREEBANK_PART = re.compile(r"(.+-ud-[\w-]+)\.(txt|conllu)" + _COMPRESSED)
_LEIPZIG = re.compile(r"(.+)-(words|sources|inv_w|inv_so|co_n|co_s|meta|import)\.(txt|sql)")


STANDARD_INPUT = "-"
_LABELS = re.compile(r"( \(query \w+\))?( \(\d+\))?$")
# How many files of one suffix are opened in search of exports: plain local ones, and any others.
_PLAIN_LOOKS, _COSTLY_LOOKS = 1000, 20
_COSTLY_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".parquet")
_DESCRIPTOR = re.compile(r"/dev/(fd/|stdin$)|/proc/self/")  # names that mean another file in each process


@dataclass(frozen=True)
class Source:
    """One file of a corpus."""

    name: str  # an absolute path, or `urls.name_of` its URL
    url: str = field(repr=False)  # what is opened
    size: int | None = None
    stamp: str | None = None  # changes whenever the file may have
    once: bool = False  # a pipe: only the calling process can read it, and just once
    version: str | None = field(default=None, repr=False, compare=False)  # what a host's answers must match
    access: Access = field(default=Access(), repr=False, compare=False)

    @property
    def path(self) -> str:
        """The name without the label that tells URLs of one path apart, so that it ends in the suffix."""
        return _LABELS.sub("", self.name) if self.name != self.url else self.name


def find_sources(
    corpus: Sequence[str | os.PathLike[str]], settings: Settings
) -> tuple[list[Source], list[str]]:
    """The files named, each once and in a stable order, and the names of hidden files and companions."""
    sources: dict[object, Source] = {}
    skipped: list[str] = []
    real_folder = functools.cache(os.path.realpath)
    entries = [os.fspath(given).removeprefix("file://") for given in corpus]
    access, unprobed = Access.of(settings), _unprobed(entries, settings)
    for entry in entries:
        found = (
            _remote(entry, access, unprobed.get(entry), skipped) if is_url(entry) else _local(entry, skipped)
        )
        if not found:
            shown = split_query(entry)[0] if is_url(entry) else entry
            raise RsvError(f"{shown} holds no files to read (hidden files and companions do not count)")
        for source in _without_exports(found, settings, skipped):
            if not is_url(source.url):
                sources.setdefault(_real_path(source.url, real_folder), source)
            elif source.size is None:
                sources.setdefault(source.url, source)
            else:  # one file under two signatures
                sources.setdefault((source.name, source.size, source.stamp), source)
    read: Counter[str] = Counter()
    distinct = []
    for source in sources.values():
        read[source.name] += 1  # URLs that differ only in their credentials may give different files
        count = read[source.name]
        distinct.append(source if count == 1 else replace(source, name=f"{source.name} ({count})"))
    return distinct, [name for name in dict.fromkeys(skipped) if name not in read]


def under_former_names(
    sources: Sequence[Source], held: Mapping[str, str | None], *, changed_too: bool = False
) -> list[Source]:
    """The sources, named as a run knows them. `held` has the names and stamps that 0.3.0 or earlier stored.

    Those names tell no queries apart, so only a stamp shows that a URL is the same. With `changed_too`, a URL
    of another stamp is taken for a new version of a held one that no other source accounts for.
    """
    given = {source.name for source in sources}
    free = {(_LABELS.sub("", name), stamp): name for name, stamp in held.items() if name not in given}
    former = {each.name: urls.former_name(each.url) for each in sources if is_url(each.url)}
    former = {name: earlier for name, earlier in former.items() if name not in held}
    names = {
        each.name: free.pop(key)
        for each in sources
        if each.stamp and (key := (former.get(each.name, ""), each.stamp)) in free
    }
    left = {earlier: name for (earlier, _), name in free.items() if changed_too}
    names |= {name: left.pop(each) for name, each in former.items() if name not in names and each in left}
    return [replace(each, name=names[each.name]) if each.name in names else each for each in sources]


def has_changed(source: Source) -> bool:
    """Whether a file is no longer as it was found. One with a `version` was checked at each request."""
    if source.version or not source.stamp:
        return False
    if is_url(source.url):
        return [file.stamp for file in urls.list_files(source.url, source.access)] != [source.stamp]
    status = os.stat(source.url)
    return not source.stamp.startswith(f"{status.st_size}-{status.st_mtime_ns}-")


def _without_exports(found: list[Source], settings: Settings, skipped: list[str]) -> list[Source]:
    """The files of one folder or glob, less vectors and reports, unless there is nothing else."""
    if len(found) == 1:
        return found
    by_suffix, settings = defaultdict(list), replace(settings, encoding=None)  # exports are in UTF-8
    for source in (source for source in found if not source.once):
        by_suffix[os.path.splitext(source.path)[1].lower()].append(source)
    exports = {source.name for source in found if not is_url(source.url) and is_own_output(source.url)}
    for suffix, alike in by_suffix.items():  # a copied export has no mark, so its content must tell
        if not is_url(alike[0].url) and suffix not in _COSTLY_SUFFIXES:
            alike = heapq.nlargest(_PLAIN_LOOKS, alike, key=lambda source: source.size or 0)
        elif len(alike) > _COSTLY_LOOKS or alike[0].url.startswith("hf://"):
            continue
        exports.update(source.name for source in alike if _is_export(source, settings))
    if len(exports) == len(found):
        return found
    skipped += sorted(exports)
    return [source for source in found if source.name not in exports]


def _is_export(source: Source, settings: Settings) -> bool:
    from rsv_stream.io.download import Stored  # these import this module
    from rsv_stream.io.file import CorpusFile, RandomAccess

    with suppress(BadInput), closing(Stored(source)) as stored:  # reading will name the fault
        head = CorpusFile(stored, settings, ReadReport()).opening
        if head.startswith(b"PAR1"):
            from pyarrow import ArrowException, parquet

            with suppress(ArrowException, OSError):
                columns = parquet.read_schema(RandomAccess(stored)).names
                is_ours = "vector" in columns and columns[0] in ("word", "id")
                return is_ours and settings.text_field.partition(".")[0] not in columns
        return _opens_export(head)
    return False


def _real_path(path: str, real_folder: Callable[[str], str]) -> str:
    folder, name = os.path.split(path)
    return os.path.realpath(path) if os.path.islink(path) else os.path.join(real_folder(folder), name)


def _local(entry: str, skipped: list[str]) -> list[Source]:
    if entry == STANDARD_INPUT:
        return [Source("standard input", STANDARD_INPUT, once=True)]
    if not entry:
        raise RsvError("the name of a corpus is empty: give a file, a folder, a glob or a URL")
    path = entry if os.path.lexists(entry) else os.path.expanduser(entry)  # it never raises
    try:
        if os.path.lexists(path):
            return list(_walk(_absolute(path), skipped, set()))
        matches = [_absolute(match) for match in sorted(glob.glob(path, recursive=True))]
        if not matches:
            cause = "matches no file" if glob.has_magic(path) else "does not exist"
            raise RsvError(f"{entry} {cause}: check the path")
        root = _absolute(os.path.dirname(re.split(r"[*?\[]", path)[0]))
        is_open = functools.cache(lambda folder: _leads_to_text(root, folder))
        skipped += [match for match in matches if not is_open(os.path.dirname(match))]
        return list(_walk_all([each for each in matches if is_open(os.path.dirname(each))], skipped, set()))
    except OSError as error:
        raise RsvError(f"cannot read {error.filename or entry}: {error.strerror}") from None


def _absolute(path: str) -> str:
    """Links keep their names, except before `..`, where only the disk knows what is meant."""
    given = Path(path)
    return str(given.resolve() if ".." in given.parts else given.absolute())


def _walk(path: str, skipped: list[str], visited: set[str]) -> Iterator[Source]:
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        if (real := os.path.realpath(path)) not in visited:  # links may form a loop
            visited.add(real)
            yield from _walk_all(
                [os.path.join(path, name) for name in sorted(os.listdir(path))], skipped, visited
            )
    elif stat.S_ISREG(status.st_mode) and not _DESCRIPTOR.match(path):
        yield Source(
            path, path, status.st_size, f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
        )
    else:
        yield Source(path, path, once=True)


def _walk_all(paths: list[str], skipped: list[str], visited: set[str]) -> Iterator[Source]:
    folders: dict[str, list[str]] = {}
    for folder, _, name in (path.rpartition(os.sep) for path in paths):
        folders.setdefault(folder + os.sep, []).append(name)
    companions = {folder + name for folder, names in folders.items() for name in _companions_in_folder(names)}
    for path in paths:
        if path in companions or not (os.path.isfile(path) or _is_worth_entering(Path(path))):
            skipped.append(path)
        else:
            yield from _walk(path, skipped, visited)


def _is_worth_entering(path: Path) -> bool:
    """A pipe that merely lies in a folder would be waited on for ever, and a run may lie beside its text."""
    return not (path.is_fifo() or path.is_socket() or (path.is_dir() and _is_model_folder(os.listdir(path))))


def _leads_to_text(root: str, folder: str) -> bool:
    """Whether a walk from the fixed start of a glob would enter this folder."""
    below = [each for each in (Path(folder), *Path(folder).parents) if Path(root) in each.parents]
    return not any(_is_companion(each.name) or not _is_worth_entering(each) for each in below)


def _unprobed(entries: Sequence[str], settings: Settings) -> dict[str, urls.RemoteFile]:
    """Of many remote files only the first is asked about, so that a wrong address stops the job at once."""
    limits, is_list = settings.limits, settings.files_from is not None
    addresses = [entry for entry in entries if is_url(entry) and (is_list or is_web(entry))]
    if len(addresses) <= (limits.probed_in_list if is_list else limits.probed_urls):
        return {}
    files = {url: file for url in addresses if (file := urls.by_address(url))}
    if files and any(file.below[1:] for file in urls.list_files(next(iter(files)), Access.of(settings))):
        raise RsvError(f"{urls.name_of(next(iter(files)))} is a folder: in a long list, end each with /")
    return files


def _remote(url: str, access: Access, unprobed: urls.RemoteFile | None, skipped: list[str]) -> list[Source]:
    if unprobed:
        return [Source(urls.name_of(url), url, None, unprobed.stamp, access=access)]
    sources, files = [], urls.list_files(url, access)
    companions = companions_among([tuple(file.below) for file in files])
    for file in files:
        if tuple(file.below) in companions:
            skipped.append(urls.name_of(file.url))
        else:
            sources.append(
                Source(urls.name_of(file.url), file.url, file.size, file.stamp, False, file.version, access)
            )
    return sources


def _is_companion(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or a companion wherever it lies."""
    return name.startswith(".") or _COMPANION.fullmatch(name) is not None


def _is_model_folder(names: Collection[str]) -> bool:
    return any(all(name in names for name in marks) for marks in _MODEL_FOLDERS)


def _opens_export(head: bytes) -> bool:
    """Whether a file with these first bytes holds word vectors, a report, or words in order of frequency."""
    if re.match(rb"(\S++\t[1-9]\d*+\n)++[^\n]*+\Z", head):
        counts = [int(count) for count in re.findall(rb"\t(\d{1,18})\n", head)]
        return len(set(counts)) > 2 and counts == sorted(counts, reverse=True)
    return _EXPORT.match(head) is not None


def _companions_in_folder(names: Collection[str]) -> set[str]:
    """The names of one folder that are hidden or companions. Some are known by what lies beside them."""
    present = set(names)
    parts = [part for name in names if "-ud-" in name and (part := _TREEBANK_PART.fullmatch(name))]
    parsed = {part[1] for part in parts if part[2] == "conllu"}
    companions = {part[0] for part in parts if part[2] == "txt" and part[1] in parsed}  # the same text again
    if parsed:
        companions.update(filter(_TREEBANK.fullmatch, names))
    if "dataset_info.json" in present:
        companions.update(filter(_HUGGING_FACE.fullmatch, names))
    for name in names:
        is_of_page = name.endswith("_files") and not present.isdisjoint(
            {f"{name[:-6]}.html", f"{name[:-6]}.htm"}
        )
        table, backup = _LEIPZIG.fullmatch(name), _BACKUP.fullmatch(name)
        is_of_other = (table and f"{table[1]}-sentences.txt" in present) or (backup and backup[1] in present)
        if _is_companion(name) or is_of_page or is_of_other:
            companions.add(name)
    return companions


def companions_among(paths: Collection[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """The companions in a whole listing, in which each path is split at its slashes."""
    folders: dict[tuple[str, ...], set[str]] = {}
    for path in paths:
        for depth, name in enumerate(path):
            folders.setdefault(path[:depth], set()).add(name)
    companions = {
        folder: names if any(folder) and _is_model_folder(names) else _companions_in_folder(names)
        for folder, names in folders.items()
    }
    return {path for path in paths if any(name in companions[path[:at]] for at, name in enumerate(path))}


def is_companion_in_tar(path: tuple[str, ...]) -> bool:
    """A tar archive has no listing, so the files that usually lie beside such a name are assumed to."""
    name, folder = path[-1], path[-2] if len(path) > 1 else ""
    beside = ["dataset_info.json"]
    if folder.startswith("UD_"):
        beside += ["x-ud-test.conllu", name.replace(".txt", ".conllu")]
    if name.startswith(f"{folder}-"):
        beside.append(f"{folder}-sentences.txt")
    return any(map(_is_companion, path)) or name in _companions_in_folder([name, *beside])
