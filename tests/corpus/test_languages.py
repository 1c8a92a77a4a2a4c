"""What `--language` brings."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.corpus.batches import Documents, Text
from rsv_stream.io.faults import ReadReport
from rsv_stream.model.vectors import WordVectors
from rsv_stream.settings import Settings
from tests.corpus.encoded import checked_segments, cut, printed, prose
from tests.corpus.reading import split


@pytest.mark.parametrize(
    ("language", "text", "sentences"),
    [
        ("de", "Obst, z. B. Birnen u. a. Sorten. Gut.", ["Obst , z. B. Birnen u. a. Sorten .", "Gut ."]),
        (
            "de",
            "Am 4. Mai (ggf. Juni) kam er. Es war 1990. Gut.",
            ["Am 4. Mai ( ggf. Juni ) kam er .", "Es war 1990 .", "Gut ."],
        ),
        (
            "de",
            "Im 19. Jahrhundert 3 Mrd. Mark, 44 v. Chr. Rom",
            ["Im 19. Jahrhundert 3 Mrd. Mark , 44 v. Chr. Rom"],
        ),
        ("de", "So. Er lehnt ab. Es endete 3:1. Gut", ["So .", "Er lehnt ab .", "Es endete 3:1 .", "Gut"]),
        (
            "ru",
            "В г. Туле на ул. Мира, т. е. Там стул. Это я. Да",
            ["В г. Туле на ул. Мира , т. е. Там стул .", "Это я .", "Да"],
        ),
        ("fr", "Voir p. 4. Il y en a. En janv. 2020", ["Voir p. 4 .", "Il y en a .", "En janv. 2020"]),
        ("es", "La Dra. Ruiz ve el mar. Luego", ["La Dra. Ruiz ve el mar .", "Luego"]),
        ("tr", "2. Dünya Savaşı", ["2. Dünya Savaşı"]),
        ("en", "He was 4. May came.", ["He was 4 .", "May came ."]),
        (
            "zh",
            "他说：“我们在北京学习。”我有3.5个iPhone。",
            ["他 说 ： “ 我们 在 北京 学习 。 ”", "我有 3.5 个 iPhone 。"],
        ),
        ("ja", "私は東京でコンピューターを使う。", ["私 は 東京 で コンピューター を 使う 。"]),
        ("th", "ภาษาไทยง่าย พ.ศ. ๒๕๖๐", ["ภาษา ไทย ง่าย พ.ศ. 2560"]),
    ],
)
def test_tokens_and_sentences(language, text, sentences):
    assert split(text, language=language) == sentences


def test_an_ordinal_is_a_number():
    assert split("am 4. Mai oder 24.12. abends", language="de", lowercase=True, fold_numbers=True) == [
        "am <num> mai oder <num> abends"
    ]
    assert "4." in WordVectors(["<num>"], np.eye(1), language="de")


@pytest.mark.parametrize("format", ["text", "tokens"])
def test_turkish_case(format):
    text = "IŞIK Irmak İyi I\u0307yi I\u0302ma"
    assert split(text, format=format, language="tr", lowercase=True) == ["ışık ırmak iyi iyi îma"]
    assert WordVectors(["irmak", "ırmak"], np.eye(2), language="tr").find("Irmak") == 1


def test_a_files_own_language_yields_to_the_flag_and_to_the_first_rules():
    batches = [Text(b"Irmak", language="tr"), Text(b"Irmak")]
    assert printed(batches, Settings()) == ["ırmak", "irmak"]
    assert printed(batches, Settings(language="de")) == ["irmak"] * 2
    assert printed(batches, Settings(token_rules=1)) == ["irmak"] * 2


@given(
    st.lists(
        st.sampled_from([*"北京学习。」ไทย.４ \n", " ", "z.", "4.", "ggf.", "The", "Mai"]), max_size=40
    ).map("".join),
    st.sampled_from(["zh", "de"]),
    st.sets(st.integers(0, 120), max_size=40),
)
def test_cuts_change_nothing(text, language, places):
    settings = Settings(language=language)
    assert printed(cut(text, places), settings, max_tokens=3) == prose(text, settings)


def test_documents_keep_their_starts():
    batch = Text("我们在北京\n学习\n".encode(), documents=Documents([0, 16]))
    (segment,) = checked_segments([batch], Settings(language="zh"))
    assert list(segment.documents.starts) == [0, 4]


@pytest.mark.parametrize(("language", "hints"), [(None, 1), ("de", 1), ("zh", 0)])
def test_the_warning_about_text_without_spaces_names_the_flag(language, hints):
    prose("我们在北京大学学习中文已经三年了", Settings(language=language), notes := ReadReport())
    assert ["--language" in hint for hint in notes.hints] == [True] * hints


def test_codes():
    codes = ["de-AT", "DE", "deu", "zh_Hans"]
    assert [Settings(language=code).language for code in codes] == ["de", "de", "de", "zh"]
    for code in ("german", "jp", "cn", "", "de@ss=x", 7):
        with pytest.raises(RsvError, match="--language must be the ISO 639 code"):
            Settings(language=code)


def test_the_environments_language_changes_nothing():
    code = (
        "from rsv_stream.locales import *;"
        "print(*map(known_language, ['de', 'en', 'jp']), "
        "has_dotted_ordinals('nl'), abbreviations_among(['ggf'], 'nl'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"LC_ALL": "de_DE"})
    assert printed.split() == [b"de", b"en", b"None", b"False", b"set()"]
