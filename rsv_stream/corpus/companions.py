"""The files that come with a corpus and are no part of its text."""

import re
from collections.abc import Collection

_COMPRESSED = r"(\.(gz|bz2|xz|zst))?"
_COMPANION = re.compile(
    r"""(0?0?readme([-_.].*)?
      | (licen[cs]e|copying|copyright|notice|changelog|citation)([-_.](txt|md|rst|html?|cff|mit|apache))*
      | (.*[-_.])?((md5|sha\d+)sums?|checksums?)(\.txt|\.json)?
      | .*\.(dtd|md5|sha\d+|crc|asc|sig)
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


def is_aside(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or a companion wherever it lies."""
    return name.startswith(".") or _COMPANION.fullmatch(name) is not None


def is_model_folder(names: Collection[str]) -> bool:
    return any(all(name in names for name in marks) for marks in _MODEL_FOLDERS)


def opens_export(head: bytes) -> bool:
    """Whether a file with these first bytes holds word vectors, a report, or words in order of frequency."""
    if re.match(rb"(\S++\t[1-9]\d*+\n)++[^\n]*+\Z", head):
        counts = [int(count) for count in re.findall(rb"\t(\d{1,18})\n", head)]
        return len(set(counts)) > 2 and counts == sorted(counts, reverse=True)
    return _EXPORT.match(head) is not None


def aside_in_folder(names: Collection[str]) -> set[str]:
    """The names of one folder that are hidden or companions. Some are known by what lies beside them."""
    present = set(names)
    parts = [part for name in names if "-ud-" in name and (part := _TREEBANK_PART.fullmatch(name))]
    parsed = {part[1] for part in parts if part[2] == "conllu"}
    aside = {part[0] for part in parts if part[2] == "txt" and part[1] in parsed}  # the same text again
    if parsed:
        aside.update(filter(_TREEBANK.fullmatch, names))
    if "dataset_info.json" in present:
        aside.update(filter(_HUGGING_FACE.fullmatch, names))
    for name in names:
        is_of_page = name.endswith("_files") and not present.isdisjoint(
            {f"{name[:-6]}.html", f"{name[:-6]}.htm"}
        )
        table, backup = _LEIPZIG.fullmatch(name), _BACKUP.fullmatch(name)
        is_of_other = (table and f"{table[1]}-sentences.txt" in present) or (backup and backup[1] in present)
        if is_aside(name) or is_of_page or is_of_other:
            aside.add(name)
    return aside


def aside_among(paths: Collection[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Of a whole listing, in which each path is split at its slashes."""
    folders: dict[tuple[str, ...], set[str]] = {}
    for path in paths:
        for depth, name in enumerate(path):
            folders.setdefault(path[:depth], set()).add(name)
    aside = {
        folder: names if any(folder) and is_model_folder(names) else aside_in_folder(names)
        for folder, names in folders.items()
    }
    return {path for path in paths if any(name in aside[path[:at]] for at, name in enumerate(path))}


def is_aside_unlisted(path: tuple[str, ...]) -> bool:
    """For a tar archive, which has no listing. The usual neighbours of such a name are assumed."""
    name, folder = path[-1], path[-2] if len(path) > 1 else ""
    beside = ["dataset_info.json"]
    if folder.startswith("UD_"):
        beside += ["x-ud-test.conllu", name.replace(".txt", ".conllu")]
    if name.startswith(f"{folder}-"):
        beside.append(f"{folder}-sentences.txt")
    return any(map(is_aside, path)) or name in aside_in_folder([name, *beside])
