"""Events files: rows combine as on a device, however the file was saved."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub_lab.events import EventsError, read_events
from hubbub_lab.events.spellings import number_readings, time_readings
from tests.support.plans import NOTES, plan_of

PLAN = plan_of(
    NOTES
    + """
[metrics.level]
type = "choice"
items = ["1", "007", "3.1", "Save", "save", "café"]
[metrics.wish]
type = "text"
max_length = 8
"""
)
CLEAN = """\
device,time,os,features,theme,crashed,notes_written,startup_ms
a,2026-12-14,linux,sync,,false,4,90.5
a,2026-12-01,linux,export,light,true,1200,412.25
a,2026-12-01,macos,search,dark,false,3,80
b,2026-12-02,,,,,,
"""


def day(number, month=12):
    return int(datetime(2026, month, number, tzinfo=UTC).timestamp())


@pytest.fixture
def read(tmp_path):
    def read(text, plan=PLAN, **options):
        path = tmp_path / "events.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_events(path, plan, **options)

    return read


def column(name, *cells):
    return f"device,{name}\n" + "".join(f'{at},"{cell}"\n' for at, cell in enumerate(cells))


def test_rows_combine_in_time_order_and_only_sticky_values_carry_over(read):
    events = read(CLEAN)
    first = {
        "features": {"export", "search"},
        "theme": "dark",
        "crashed": True,
        "notes_written": [1203, 2],
        "startup_ms": [80, 2],
    }
    later = {
        "features": {"sync"},
        "theme": "dark",
        "crashed": False,
        "notes_written": [4, 1],
        "startup_ms": [90.5, 1],
    }
    assert events.periods == [
        ("a", day(1), {"os": "linux"}, first),
        ("a", day(14), {"os": "linux"}, later),
        ("b", day(2), {}, {}),
    ]
    assert (events.rows, events.devices, events.unread) == (4, 2, [])
    assert events.absent == ["level", "wish"]


def test_the_last_value_is_the_latest_and_not_the_lowest_in_the_file(read):
    events = read("device,time,theme\na,2026-12-01 18:00,dark\na,2026-12-01 09:00,light\n")
    assert events.held("theme") == ["dark"]


def test_without_times_a_device_is_one_upload(read):
    events = read("device,features\na,sync\nb\na,export\n")
    assert events.periods == [
        ("a", None, {}, {"features": {"export", "sync"}}),
        ("b", None, {}, {}),
    ]


SAVED_AS = {
    "byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "sep line": lambda text: "sep=~\n" + text.replace(",", "~"),
    "upper case": str.upper,
    "spaced header": lambda text: text.replace("notes_written", " Notes Written "),
    "padding": lambda text: text.replace(",", " , "),
    "yes and no": lambda text: text.replace("true", "Yes").replace("false", "n"),
    "ones and zeros": lambda text: text.replace("true", "1.0").replace("false", "0"),
    "thousands": lambda text: text.replace("1200", '"1,200"'),
    "empty rows and columns": lambda text: "\n" + text.replace("\n", ",,\n,,,\n\n"),
    "title rows": lambda text: 'Device\n"Usage, by device",,\n\n' + text,
    "repeated header": lambda text: text.replace("\nb,", "\n" + text.split()[0] + "\nb,"),
    "totals": lambda text: text + "Total,,,,,,1207,\n",
    "day first": lambda text: (
        text.replace("2026-12-14", "14/12/2026")
        .replace("2026-12-01", "1/12/2026")
        .replace("2026-12-02", "02/12/2026")
    ),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_saved_file_reads_as_the_clean_one(read, how):
    def comparable(events):
        return [(period.device.lower(), *period[1:]) for period in events.periods]

    assert comparable(read(SAVED_AS[how](CLEAN))) == comparable(read(CLEAN))


@pytest.mark.parametrize(
    "cell",
    [
        "2026-12-14T15:30:00Z",
        "2026-12-14 16:30:00+01:00",
        "2026-12-14 15:30:00 UTC",
        "2026/12/14 15:30",
        "20261214T153000",
        "20261214153000",
        "14.12.2026 15:30",
        "12/14/2026 3:30:00 PM",
        "12/14/26 3:30 pm",
        "14-Dec-2026 15:30",
        "Mon, 14 Dec 2026 10:30:00 -0500",
        "Mon Dec 14 15:30:00 2026",
        "December 14th, 2026 at 3:30 p.m.",
        "1797262200",
        "1797262200.0",
        "1,797,262,200",
        "1797262200000",
        "1797262200000000000",
        "46370.6458333",
    ],
)
def test_spellings_of_a_time(cell):
    assert set(time_readings(cell).values()) == {day(14) + 15.5 * 3600}


@pytest.mark.parametrize(
    "cell",
    [
        "soon",
        "7",
        "15:30",
        "2026-13-01",
        "31/02/2026",
        "1.797E+09",
        "2026-12-14 15:30 EST",
        "12/26",
    ],
)
def test_what_is_not_a_time_stops_the_reading(read, cell):
    with pytest.raises(EventsError, match=r"line 2: time: .* is not a time.*2026-12-01"):
        read(f"device,time,crashed\na,{cell},true\n")


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("1234.567", 1234.567),
        ("−2", -2),
        (".5", 0.5),
        ("1.5E+03", 1500),
    ],
)
def test_spellings_of_a_number(cell, number):
    assert set(number_readings(cell).values()) == {number}


def test_an_ambiguous_number_is_settled_by_the_file_or_an_option_but_never_guessed(read):
    def first(*cells, **options):
        return read(column("startup_ms", *cells), **options).held("startup_ms")[0][0]

    assert first("1.234", "2.5") == first("1.234", decimal="point") == 1.234
    assert first("1.234", "2,5") == first("1.234", decimal="comma") == 1234
    message = (
        r"line 2: startup_ms: '1.234' could be 1.234 \(--decimal point\) or 1234 \(--decimal c"
    )
    for others in (["7"], ["2.5", "2,5"]):
        with pytest.raises(EventsError, match=message):
            first("1.234", *others)


def test_an_ambiguous_date_is_settled_by_the_file_or_an_option_but_never_guessed(read):
    text = "device,time,crashed\na,01/02/2026,true\n"
    assert read(text + "b,01/13/2026,\n").periods[0].start == day(2, month=1)
    assert read(text, date_order="dmy").periods[0].start == day(1, month=2)
    with pytest.raises(EventsError, match=r"line 2.*1 February 2026 \(--date-order dmy\) or 2 Jan"):
        read(text)
    with pytest.raises(EventsError, match=r"line 3.*not a time in the order dmy"):
        read(text + "b,01/13/2026,\n", date_order="dmy")


def test_items_survive_a_spreadsheet(read):
    events = read(column("level", "1.0", "1,00", "7", "Save", "CAFE\u0301", "3.10"))
    assert events.held("level") == ["1", "1", "007", "Save", "café", None]
    with pytest.raises(EventsError, match="line 2: level: 'SAVE' could be 'Save' or 'save'"):
        read(column("level", "SAVE"))


def test_text_is_held_as_a_device_holds_it(read):
    assert read(column("wish", "Undo, please", "1.0")).held("wish") == ["Undo, pl", "1.0"]


def test_what_is_not_understood_is_counted_and_named(read):
    events = read(
        "Report\n"
        "device,time,os,features,crashed,startup_ms,colour,\n"
        "a,2026-12-01,beos,fax,maybe,NaN,red,x\n"
        "a,2026-12-01,linux,fax,,1e999,,\n"
        ",2026-12-01,,sync,,,,\n"
        "b,,,,,-inf,,\n"
    )
    assert events.periods == [("a", day(1), {"os": "other"}, {}), ("b", None, {}, {})]
    assert list(map(str, events.unread)) == [
        "1 above the header, left out, from line 1: 'Report'",
        "columns: 2 not in the plan, left out, from line 2: 'colour', 'unnamed column 8'",
        "os: 1 not among its values, counted as 'other', from line 3: 'beos'",
        "features: 2 not among its items, left out, from line 3: 'fax' (2 times)",
        "crashed: 1 not true or false, left out, from line 3: 'maybe'",
        "startup_ms: 3 not a finite number, left out, from line 3: 'NaN', '1e999', '-inf'",
        "device: 1 empty, so the row is left out, from line 5: ',2026-12-01,,sync,,,,'",
        "time: 1 empty, so the row counts as now, from line 6: 'b,,,,,-inf,,'",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header with a 'device' column. It is empty"),
        ("user,features\na,sync\n", "Its first line is 'user,features'"),
        ("device,features\n", "no row with a device"),
        ("device,colour\na,red\n", "line 1: no column of 'device, colour' is a metric"),
        ("device,wish\na,café\n".encode("cp1252"), 'Save it as "CSV UTF-8"'),
        (CLEAN.encode("utf-16"), 'Save it as "CSV UTF-8"'),
        ('device,wish\na,"two\nlines"\nb,"open\nc,x\n', "line 4: can't be split"),
        ("device,startup_ms\na,1,5\n", "line 2: '5' is past the header's last column"),
        ("device,crashed\n1.23457E+17,true\n", "line 2: device: .* a spreadsheet has rounded"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, text, message):
    with pytest.raises(EventsError, match=f"events.csv: .*{message}"):
        read(text)


def test_a_segment_named_device_has_a_second_column(read):
    plan = plan_of(NOTES.replace("os = ", "device = "))
    assert read("device,device\na,linux\n", plan).periods == [("a", None, {"device": "linux"}, {})]
    with pytest.raises(EventsError, match="Give two columns of that name"):
        read("device,crashed\na,true\n", plan)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text('0123456789.,;:/-+ eEtTzZpm"\n\r\0٣²', max_size=30))
def test_any_cell_is_read_or_refused_cleanly(tmp_path_factory, cell):
    path = tmp_path_factory.getbasetemp() / "any-cell.csv"
    for name in ("time", "startup_ms", "level"):
        path.write_bytes(f"device,crashed,{name}\na,true,{cell}\n".encode())
        try:
            assert read_events(path, PLAN).periods[0].device == "a"
        except EventsError as error:
            assert "line " in str(error)
