"""How the values of fields are compared, by `--where` and `--cuts`."""

import json

import pytest

import rsv_stream
from rsv_stream import RsvError, Study
from tests.conftest import SMALL_TASKS

COLUMNS = {
    "year": [999, "1945", " 2001.0", "n/a"],
    "party": ["Whig", "Democratic", "Left, United", ""],
    "tags": [["a", "b"], None, None, None],
    "open": [None, True, None, None],
    "file": ["/in/1990-a.txt", "/in/1990-b.txt", "/1990-2000/1995-a.txt", "own"],
    "item": ["1.1", "1.10", "1.2", "2"],
    "office": ["0731", "731", "0731", "12"],
    "price": ["2.50", "10.00", "0.75", 3.0],
    "iso": ["2018-12-02", "2019-03-15T10:00:00", "2019-06-01 09:30", "2020"],
    "us": ["12/02/2018", "03/15/2019", "6/1/2019 9:30 AM", "01/04/2020"],
    "german": ["02.12.2018", "15.03.2019", "1. 6. 2019", "04.01.2020 18:00"],
    "named": ["December 2, 2018", "15 Mar 2019", "Sat, 01 Jun 2019 09:30:00 +0200", "January 2020"],
    "japanese": ["2018/12/02", "2019/03/15", "2019/6/1", "2020/01/04"],
    "swappable": ["12/02/2018", "03/05/2019", "06/01/2019", "01/04/2020"],
    "mixed": ["13/02/2018", "03/15/2019", "06/01/2019", "01/04/2020"],
    "short": ["12/02/18", "03/15/19", "06/01/19", "01/04/20"],
    "decade": ["1990s", "1980s", "2000s", "1990s"],
    "span": ["1850-1860", "1861", "1862", "1863"],
    "digits": [20181202, 20190315, 20190601, 20200104],
    "dotted": ["11.2018", "03.2019", "12.2019", "01.2020"],
    "decimal": ["2018.11", "2019.3", "2019.12", "2020.1"],
    "amount": ["1,200", "900", "15", "7"],
}
DATES = ["iso", "us", "german", "named", "japanese"]


@pytest.fixture(scope="module")
def run(trained):
    """Each document is in a segment of its own, so no segment shows what a whole column holds."""
    texts = [f"the council met {name} .\n" * 500 for name in ("ann", "bob", "cy", "di")]
    rows = zip(texts, *COLUMNS.values(), strict=True)
    return trained(
        [dict(zip(["text", *COLUMNS], row, strict=True)) for row in rows], dim=2, limits=SMALL_TASKS
    )


def picked(run, where):
    return sorted(each.document for each in rsv_stream.examples(run, "council", where=where))


@pytest.mark.parametrize(
    ("where", "documents"),
    [
        (None, [0, 1, 2, 3]),
        ("year>=1945", [1, 2]),
        (" year < 1945 ", [0]),
        ("year==2001", [2]),
        ("party=Whig, Democratic", [0, 1]),
        ("party!=Whig,Democratic", [2, 3]),
        ('party="Left, United"', [2]),
        ("party='Whig'", [0]),
        ("party=*i?", [0, 1]),
        (["year>999", "party=Whig,Democratic"], [1]),
        ("tags=b", [0]),
        ("open=true", [1]),
        ("file=1990-a.txt", [0]),
        ("file=own", [3]),
        ("file=1990-*", [0, 1]),
        ("file!=in/*", [2, 3]),
        ("item=1.1", [0]),
        ("item=1.10", [1]),
        ("office=731", [1]),
        ("office=0731", [0, 2]),
        ("price>2.5", [1, 3]),
        ("price=2.5,3.0", [0, 3]),
        ("us<04/01/2019", [0, 1]),
        ("german<04.01.2019", [0]),
        ("us>=2019-06-01 09:31", [3]),
        ("swappable=03/05/2019", [1]),
        ("swappable=2019", [1, 2]),
    ],
)
def test_conditions_pick_documents(run, where, documents):
    assert picked(run, where) == documents


@pytest.mark.parametrize("field", DATES)
def test_dates_are_ordered_as_dates(run, field):
    assert picked(run, f"{field}>=2019-06-01") == picked(run, f"{field}>March 15, 2019") == [2, 3]
    assert picked(run, f"{field}<=2019") == [0, 1, 2]
    assert picked(run, f"{field}=2019-03") == picked(run, f"{field}=March 15, 2019") == [1]
    periods = Study(run, by=field, cuts="2019-03-16").groups
    assert list(periods.values()) == [2, 2] and next(iter(periods)).startswith("2018-12-02 to 2019-03-15")
    assert list(Study(run, by=field).groups) == COLUMNS[field]


@pytest.mark.parametrize(
    ("field", "bound", "cause"),
    [
        ("swappable", "2019-06-01", "day and month could be swapped in its dates"),
        ("mixed", "2019-06-01", "some dates have the day first"),
        ("iso", "03/04/2019", "could be swapped in the date 03/04/2019"),
        ("iso", "soon", "only with a date"),
        ("year", "2019-06-01", "only with a number"),
        *(
            (name, 1900, "neither a number nor a date")
            for name in ("short", "decade", "span", "amount", "party")
        ),
    ],
)
def test_an_unclear_order_is_refused(run, field, bound, cause):
    for options in ({"where": f"{field}<{bound}"}, {"by": field, "cuts": bound}):
        with pytest.raises(RsvError, match=cause):
            Study(run, **options)


def test_an_unclear_date_is_not_unequal_to_everything(run):
    with pytest.raises(RsvError, match="could be swapped"):
        Study(run, where="swappable!=2019-03")


def test_codes_are_groups_of_their_own(run):
    assert Study(run, by="office").groups == {"12": 1, "0731": 2, "731": 1}
    assert list(Study(run, by="item").groups) == COLUMNS["item"]


def test_training_reads_a_whole_column_before_it_picks(trained):
    dates = ["01.06.2019", "06.01.2019", "25.12.2018"]
    documents = [
        {"text": f"the council met {n} .\n" * 500, "day": d} for n, d in zip("abc", dates, strict=True)
    ]
    words = rsv_stream.load(trained(documents, where="day>=2019-06", dim=2, limits=SMALL_TASKS)).words
    assert set(words) & set("abc") == {"a"}


@pytest.mark.parametrize("text", ["year", "=3", "year=", "year=>3", "year<1,2", "year>1 and year<3", "1<y<3"])
def test_what_is_no_condition_is_refused(run, text):
    with pytest.raises(RsvError, match="is not a condition"):
        Study(run, where=text)


def test_a_wrong_choice_is_told_what_there_is(run):
    with pytest.raises(RsvError, match=r"'yaer'.*amount, decade, .*file.*Did you mean year"):
        Study(run, where="yaer!=1")
    with pytest.raises(RsvError, match="party is Democratic, Left, United, Whig"):
        Study(run, where="party=Tory")


@pytest.mark.parametrize("name", ["dotted", "decimal"])
def test_months_are_not_ordered_as_decimals(run, name):
    with pytest.raises(RsvError, match="may be a month"):
        Study(run, by=name, cuts=COLUMNS[name][1])


def test_a_field_in_another_case_is_suggested(run):
    with pytest.raises(RsvError, match="Did you mean party"):
        Study(run, by="Party")


def test_info_gives_dates_in_the_order_of_time(run, trained, rsv):
    fields = json.loads(rsv("info", run, "--json").out)["fields"]
    for name in DATES:
        assert fields[name]["range"] == ", ".join(COLUMNS[name])
    days = [f"{day}.{month}.{year}" for year in (2018, 2019) for month in (9, 10) for day in (2, 13, 30)]
    dates = ["1.9.2018 9:00 AM", "1.9.2018 1:00 PM", *days, "unknown"]
    many = trained([{"text": "the council met ann .", "date": date} for date in dates], dim=2)
    assert (
        json.loads(rsv("info", many, "--json").out)["fields"]["date"]["range"] == f"{dates[0]} to 30.10.2019"
    )


def test_a_year_is_not_compared_with_what_it_cannot_be_ordered_against(run, capfd):
    with pytest.raises(RsvError, match="write the year 2019 in that form"):
        picked(run, "digits>=2019")
    assert picked(run, "digits>=20190101") == [1, 2, 3]
    assert list(Study(run, by="iso", cuts=["2019", "2020-06-01"]).groups.values()) == [1, 2]
    assert "1 of 4 documents have no usable iso" in capfd.readouterr().err
