import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quietloop import tabular
from quietloop.errors import InputError
from quietloop.tabular import ANGLE, TIME, Table, read_text

CLEAN = "time_s,delay (ms)\n0,12.5\n0.5,-3\n1,14.25\n1.5,8\n"
VALUES = [[0, 0.5, 1, 1.5], [12.5, -3, 14.25, 8]]
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'time_s,delay (ms)\n0,"12,5"\n"0,5",-3\n1,"14,25"\n"1,5",8\n',
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Lab 3, second try\n\n" + CLEAN,
    "details": "Device,Aero\nRate,500\n,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n , \n"),
    "comments": "# " + CLEAN.replace("1,14", "# moved the antenna\n1,14"),
    "capitals": CLEAN.upper(),
    "units row": CLEAN.replace("time_s,delay (ms)", "time,delay\ns,[ms]"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "line break in a name": CLEAN.replace("delay (ms)", '"delay\n(ms)"'),
    "line breaks in notes": CLEAN.replace("\n", ',"a ""gust"",\n\n# after 3 s","and\nmore"\n'),
    "ditto marks": 'time_s,delay (ms),note\n0,12.5,calm\n0.5,-3,"\n1,14.25,"\n1.5,8,windy\n',
    "typographic minus": CLEAN.replace("-", "\u2212"),
}


def table(text):
    return Table(text, Path("log.csv"))


def numbers(text, **options):
    read = table(text)
    return read.numbers([column for column in read.columns if column.numeric], **options)


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", ["log.csv", "log.csv.GZ"])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form, name):
    data = SAVED_AS[form].encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("GZ") else data)
    read = table(read_text(tmp_path / name))
    assert [(c.words, c.unit) for c in read.columns[:2]] == [(("time",), "s"), (("delay",), "ms")]
    assert read.numbers(read.columns[:2]).tolist() == VALUES


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=8),
    separator=st.sampled_from([",", ";", "\t", " ", ", "]),
    header=st.booleans(),
)
def test_written_numbers_come_back_exactly(rows, separator, header):
    lines = [separator.join("abc")] * header + [separator.join(map(repr, row)) for row in rows]
    assert numbers("\n".join(lines)).T.tolist() == [list(row) for row in rows]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text('01,;. \t\n"#-e(a)', max_size=40))
def test_any_text_gives_numbers_or_a_message(text):
    try:
        assert np.isfinite(numbers(text)).all()
    except InputError as error:
        assert str(error).startswith("log.csv: ")


@pytest.mark.parametrize(
    ("header", "words", "unit"),
    [
        ("Pitch angle [deg]", ("pitch", "angle"), "deg"),
        ("delayMs", ("delay",), "ms"),
        ("RTT in µs", ("rtt",), "μs"),
        ("t/s", ("t",), "s"),
        ("Vp_V", ("vp",), "v"),
        ("pitch (rad/s)", ("pitch",), "rad/s"),
        ("yaw", ("yaw",), None),
    ],
)
def test_a_header_gives_words_and_a_unit(header, words, unit):
    column = table(f"n,{header}\n1,2\n").columns[1]
    assert (column.words, column.unit) == (words, unit)


def test_one_column_may_have_decimal_commas():
    assert numbers("delay (ms)\n12,5\n13,25\n14\n").tolist() == [[12.5, 13.25, 14]]


def test_two_spaces_enclose_an_empty_cell():
    read = table("a cell b\n1 5C4 2\n3  4\n5 5C4 6\n7 5C4 8\n")
    assert read.numbers([read.columns[2]]).tolist() == [[2, 4, 6, 8]]


def test_gaps_are_nan_only_where_allowed():
    text = "n,delay\n1,\n2,5\n3,timeout\n4,6\n"
    np.testing.assert_array_equal(numbers(text, gaps=True)[1], [np.nan, 5, np.nan, 6])
    with pytest.raises(InputError, match='line 2: column "delay" holds ""'):
        numbers(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of plain numbers"),
        ("a,b\n", "no rows of plain numbers"),
        ("a;b\n1;1,234\n2;987\n", 'line 2: the comma in "1,234" may mark decimals or thousands'),
        ("a;b\n1,5;1.234\n2,5;987\n", "may mark decimals or thousands"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "line 4: .* has 3 cells where other rows have 2"),
        ("a,b\n1,about 2\n3,4\n5,6\n7,8\n", 'line 2: column "b" holds "about 2"'),
        ('a,b,c\n1,2,"x\ny"\n3,4,z\n5,six,z\n7,8,z\n', 'line 5: column "b" holds "six"'),
        ("a,b,c\n" + "1,2,z\n" * 3 + '3,4,"x\n9"\n5,6,z\n', "line 6: .* a quoted cell runs over several lines"),
        ("a,b\n1,2\n3,inf\n5,6\n", 'line 3: column "b" holds "inf"'),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        numbers(text)


def test_a_column_is_chosen_by_name_or_number_and_never_guessed():
    read = table("up (ms),down (ms),note\n1,2,x\n")
    for chosen in ("DOWN", "down (ms)", 2, "2"):
        assert read.find("a delay", bool, chosen, "column").index == 1
    with pytest.raises(InputError, match=r'several columns .* set column .* "up \(ms\)", "down \(ms\)"$'):
        read.find("a delay", lambda column: column.numeric, None, "column")


def test_a_unit_comes_from_the_user_or_the_header():
    read = table("a (ms),b\n1,2\n")
    assert read.scale(read.columns[0], TIME, None, "unit") == 1e-3
    assert read.scale(read.columns[1], ANGLE, "DEG", "unit") == np.pi / 180
    with pytest.raises(InputError, match='column "b" has no unit; set unit to one of s, ms, us, ns'):
        read.scale(read.columns[1], TIME, None, "unit")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("cut.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        ("wide.csv", CLEAN.encode("utf-16"), "save it as UTF-8"),
        ("large.csv.gz", gzip.compress(b"1" * 2000), "holds more than"),
    ],
    ids=["cut", "utf-16", "large"],
)
def test_an_unreadable_file_is_refused(tmp_path, monkeypatch, name, data, message):
    monkeypatch.setattr(tabular, "MAX_CHARACTERS", 1000)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name)
