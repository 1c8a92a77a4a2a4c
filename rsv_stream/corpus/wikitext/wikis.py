"""Facts that a dump lacks: the text of its wiki's templates, and other names for categories."""

import functools
import tomllib
from importlib.resources import files
from typing import Any

from rsv_stream.settings import Settings
from rsv_stream.settings.input import named_patterns

# Short forms, earlier names, and those of a second script or of the language that a wiki falls back on.
CATEGORY_ALIASES = """
    CAT KAT Categoria Categoría Catégorie Categorie Kategori Kategoria Kategoría Kategorie Kategorija
    Kategoriya Kaurian Kattegerie Katejori Sanat Törkem Turkum К Категория Категорија Категори Санат Тоба
    קט קאטעגאריע رده سانات پۆل श्र श्रेणी શ્રે শ্রেণী বিষয়শ্রেণী വ വി വിഭാഗം ବିଭାଗ
    ចំណាត់ក្រុម ចំនាត់ថ្នាក់ក្រុម 分类 分類 类 類 カテゴリ
""".split()  # noqa: SIM905


def template_table(language: str | None, settings: Settings, is_wikisource: bool = False) -> dict[str, str]:
    """The patterns for a wiki in this language, with the user's last."""
    known = _known() if settings.token_rules >= 2 else {}
    # A wiki in a language without a table has mostly copied its templates from the English one.
    tables = [known.get("all", {}), known.get(language or "en", known.get("en", {}))]
    if is_wikisource and settings.token_rules >= 3:
        tables.append(known["wikisource"])
    given = (entry.split("|", 1) for entry in settings.templates or ())
    entries = [*(entry for table in tables for entry in named_patterns(table)), *given]
    return {name[:1].lower() + name[1:]: pattern for name, pattern in entries}


@functools.cache
def _known() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("templates.toml").read_text("utf-8"))
