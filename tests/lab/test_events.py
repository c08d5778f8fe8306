"""Events files: rows combine as on a device, however the file was saved."""

import gzip
import json
import os
import threading
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub_lab.events import EventsError, read_events, write_events
from hubbub_lab.events._spellings import number_readings, time_readings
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


class Read:
    def __init__(self, events):
        self.rows, self.devices, self.warnings = events.rows, events.devices, events.warnings
        self.periods = list(events.periods())

    def held(self, metric):
        return [period.held.get(metric) for period in self.periods]


@pytest.fixture
def read(tmp_path):
    def read(text, plan=PLAN, **options):
        path = tmp_path / "events.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Read(read_events(path, plan, now=day(20), **options))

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
    assert (events.rows, events.devices) == (4, 2)
    assert events.warnings == ["no column for level, wish, so nothing is recorded there"]


def test_the_last_value_is_the_latest_and_not_the_lowest_in_the_file(read):
    events = read("device,time,theme\na,2026-12-01 18:00,dark\na,2026-12-01 09:00,light\n")
    assert events.held("theme") == ["dark"]


def test_without_times_a_device_is_one_upload(read):
    events = read("device,features\na,sync\nb\na,export\n")
    assert events.periods == [
        ("a", day(20), {}, {"features": {"export", "sync"}}),
        ("b", day(20), {}, {}),
    ]


def as_json_lines(text):
    """Numbers and booleans take JSON's own types, and an empty cell has no key."""
    header, *rows = (line.split(",") for line in text.split())
    typed = ("crashed", "notes_written", "startup_ms")
    objects = (
        {k: json.loads(v) if k in typed else v for k, v in zip(header, row, strict=True) if v}
        for row in rows
    )
    return "\n".join(map(json.dumps, objects))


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
    "a huge cell that is not used": lambda text: text.replace(
        "startup_ms\n", "startup_ms,log\n"
    ).replace(",80\n", ",80," + "x" * 140_000 + "\n"),
    "a Markdown fence": lambda text: f"```csv\n{text}```",
    "JSON lines with a remark": lambda text: "// exported today\n" + as_json_lines(text),
    "wide letters": lambda text: text.replace("sync", "ｓｙｎｃ"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "JSON lines": lambda text: as_json_lines(text),
    "JSON lines, gzipped": lambda text: gzip.compress(b"\n" + as_json_lines(text).encode()),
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
    assert events.periods == [("a", day(1), {"os": "other"}, {}), ("b", day(20), {}, {})]
    assert events.warnings[:-1] == [
        "1 above the header, left out, from line 1: 'Report'",
        "columns: 2 not in the plan, left out, from line 2: 'colour', 'unnamed column 8'",
        "os: 1 not among its values, counted as 'other', from line 3: 'beos'",
        "features: 2 not among its items, left out, from line 3: 'fax' (2 times)",
        "crashed: 1 not true or false, left out, from line 3: 'maybe'",
        "startup_ms: 3 not a finite number, left out, from line 3: 'NaN', '1e999', '-inf'",
        "device: 1 empty, so the row is left out, from line 5: ',2026-12-01,,sync,,,,'",
        "time: 1 empty, so the row counts as now, from line 6: 'b'",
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
        (gzip.compress(CLEAN.encode())[:-12], "a damaged gzip file"),
        ('{"device": "a", "crashed": true}\n{"device": \n', "line 2: .* is not a JSON object"),
        ('[{"device": "a", "crashed": true}]', "line 1: .*jq -c"),
        ('{"user": "a", "crashed": true}', "is 'device'. Name one with --column device=NAME"),
        ("device,startup_ms\na,1,5\n", "line 2: '5' is past the header's last column"),
        ("device,crashed\n1.23457E+17,true\n", "line 2: device: .* a spreadsheet has rounded"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, text, message):
    with pytest.raises(EventsError, match=f"events.csv: .*{message}"):
        read(text)


def test_a_segment_named_device_has_a_second_column(read):
    plan = plan_of(NOTES.replace("os = ", "device = "))
    assert read("device,device\na,linux\n", plan).periods == [
        ("a", day(20), {"device": "linux"}, {})
    ]
    with pytest.raises(EventsError, match="Give two columns of that name"):
        read("device,crashed\na,true\n", plan)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text('0123456789.,;:/-+ eEtTzZpm"\n\r\0٣²', max_size=30))
def test_any_cell_is_read_or_refused_cleanly(tmp_path_factory, cell):
    path = tmp_path_factory.getbasetemp() / "any-cell.csv"
    for name in ("time", "startup_ms", "level"):
        path.write_bytes(f"device,crashed,{name}\na,true,{cell}\n".encode())
        try:
            assert "a" in [period.device for period in read_events(path, PLAN).periods()]
        except EventsError as error:
            assert "line " in str(error)


VISITS = "Visitor ID,When,device,used,os\n" + "".join(
    f"v{at},2026-12-01,{('desktop', 'mobile', 'tablet')[at % 3]},sync,linux\n" for at in range(600)
)


def test_devices_that_look_like_kinds_get_a_warning_that_names_the_fix(read):
    events = read(VISITS)
    assert events.devices == 3
    assert "600 rows come from only 3 devices" in events.warnings[-1]
    assert "--column device=Visitor ID" in events.warnings[-1]
    models = column("crashed").strip() + "".join(f"\niPhone {at},true" for at in range(20))
    assert "--column device=NAME" in read(models).warnings[-1]
    for ids in (["alice", "bob"], ["DESKTOP-4F2K1", "DESKTOP-99ZZA", "android-8c1f"]):
        assert len(read("device,crashed\n" + "".join(f"{n},y\n" for n in ids)).warnings) == 1


def test_any_column_can_be_chosen(read):
    chosen = [("device", "visitor_id"), ("time", "when"), ("features", "used"), ("os", "device")]
    events = read(VISITS, plan_of(NOTES.replace('"macos"', '"mobile"')), columns=chosen)
    assert events.devices == 600
    assert events.periods[1] == ("v1", day(1), {"os": "mobile"}, {"features": {"sync"}})
    assert events.warnings[0] == "columns: 1 not in the plan, left out, from line 1: 'os'"
    assert not any("kinds" in warning for warning in events.warnings)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (("device", "uid"), "no header with a 'uid' column"),
        (("time", "stamp"), "no column of .* is 'stamp'"),
        (("colour", "used"), "the plan has no 'colour'"),
    ],
)
def test_a_chosen_column_must_exist(read, chosen, message):
    with pytest.raises(EventsError, match=message):
        read(VISITS, columns=[chosen])


def test_json_keeps_its_own_types(read):
    events = read(
        '{"device": 7, "level": 3.10, "startup_ms": 1.234, "theme": null, "wish": "a\\ud83d"}\n'
        '{"device": "7", "features": ["sync", "fax", "export"], "context": {"os": "linux"}}\n',
        columns=[("os", "context.os")],
    )
    held = {"startup_ms": [1.234, 1], "features": {"sync", "export"}, "wish": "a?"}
    assert events.periods == [("7", day(20), {"os": "linux"}, held)]
    assert events.warnings[:2] == [
        "level: 1 not among its items, left out, from line 1: '3.10'",
        "features: 1 not among its items, left out, from line 2: 'fax'",
    ]


def test_what_comes_late_in_a_long_file_still_counts(read):
    early = '{"device": "a", "crashed": false}\n' * 5000
    events = read(early + '{"device": "b", "time": "2026-12-01", "theme": "dark"}')
    assert events.periods[1] == ("b", day(1), {}, {"theme": "dark"})
    assert events.warnings[0].startswith("time: 5,000 empty")
    rows = "device,time,startup_ms\n" + "a,01/02/2026,1.234\n" * 5000
    [settled, _] = read(rows + 'b,01/13/2026,"2,5"\n').periods
    assert (settled.start, settled.held) == (day(2, month=1), {"startup_ms": [1234, 5000]})


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_can_be_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN]).start()
    assert len(list(read_events(pipe, PLAN).periods())) == 3


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_a_written_file_reads_back_and_holds_no_formula(tmp_path, name):
    values = {"features": {"sync", "export"}, "crashed": True, "startup_ms": 1.234, "wish": "=1+1"}
    rows = [("a", {"time": "2026-12-01", "os": "linux", **values}), ("b", {"time": "2026-12-02"})]
    write_events(path := tmp_path / name, ["time", "os", *values], rows)
    assert list(read_events(path, PLAN).periods()) == [
        ("a", day(1), {"os": "linux"}, values | {"startup_ms": [1.234, 1]}),
        ("b", day(2), {}, {}),
    ]
    assert b",=" not in path.read_bytes()


def test_automatic_segments_are_read_as_logs_spell_them(read):
    plan = plan_of(
        'app = "a"\nepsilon = 1\n[segments]\nos = "auto"\npython = "auto"\n'
        '[metrics.on]\ntype = "flag"'
    )
    rows = ['Darwin,"3,10"', "Windows 11,CPython 3.9", "win32,3.13.0rc1", "Linux-6.1,3.1", "BeOS,"]
    events = read("device,os,python\n" + "\n".join(f"{at},{r}" for at, r in enumerate(rows)), plan)
    assert [tuple(period.segments.values()) for period in events.periods] == [
        ("macos", "3.10"),
        ("windows", "3.9"),
        ("windows", "3.13"),
        ("linux", "other"),
        ("other",),
    ]


def test_an_unlisted_item_counts_as_other_where_the_plan_says_so(read):
    plan = plan_of(NOTES.replace("max_items = 2", "other = true"))
    events = read(column("features", "fax", "Sync"), plan)
    assert events.held("features") == [{"other"}, {"sync"}]
    assert "1 not among its items, counted as 'other', from line 2: 'fax'" in events.warnings[0]


FOLLOWING = """
app = "a"
epsilon = 4
send = "early"
[metrics.used]
type = "set"
items = ["add", "list"]
period = "month"
"""
OLDER = plan_of(FOLLOWING, "3.1")
NEWER = plan_of(FOLLOWING.replace('"list"', '"list", "undo"'), "3.10")


@pytest.fixture
def sent(tmp_path):
    """Each upload's release, check-in and items, and then the warnings."""

    def sent(*lines, plan=OLDER, **options):
        (tmp_path / "events.csv").write_text("\n".join(lines))
        events = read_events(tmp_path / "events.csv", plan, **options)
        uploads = [
            (each.plan.label, each.marks.check_in, *sorted(each.held.get("used", ())))
            for each in events.uploads()
        ]
        return [*uploads, *events.warnings]

    return sent


def test_a_named_run_ends_at_its_last_row_even_if_runs_overlap(sent):
    rows = ["a,2026-12-01 09:00,x,add", "a,2026-12-01 09:02,x,list", "a,2026-12-01 09:01,y,"]
    both = [("3.1", 1, "add"), ("3.1", 2, "list")]
    assert sent("device,time,run,used", *rows) == both
    assert sent("device,time,pid,used", *rows, columns=[("run", "pid")]) == both
    unnamed = [row.replace(",x,", ",,").replace(",y,", ",,") for row in rows]
    assert sent("device,time,run,used", *unnamed) == [("3.1", 1, "add", "list")]


def test_a_named_run_outlasts_a_pause(sent):
    rows = ["a,2026-12-01 09:00,x,add", "a,2026-12-01 09:45,x,list"]
    assert sent("device,time,run,used", *rows) == [("3.1", 1, "add", "list")]


def test_a_name_that_seems_to_be_used_for_several_runs_is_reported(sent):
    *_, warning = sent("device,time,run,used", "a,2026-12-01,1,add", "a,2026-12-09,1,list")
    assert warning.startswith("run: 1 with rows over a week apart")


def test_a_metric_named_run_is_still_a_metric(read):
    plan = plan_of('app = "a"\nepsilon = 4\n[metrics.run]\ntype = "flag"')
    assert read("device,Run\na,yes", plan).held("run") == [True]


def test_each_row_is_read_under_its_release(sent):
    rows = ["a,2026-11-01,,add", "a,2026-12-20,V3.10,undo", "b,2026-12-20,3.1,undo"]
    *uploads, warning = sent("device,time,release,used", *rows, other_releases=[NEWER])
    assert uploads == [("3.1", 1, "add"), ("3.10", 1, "undo"), ("3.1", 1)]
    assert "line 4: 'undo'" in warning


def test_a_release_without_a_lock_stops_the_reading_and_an_unused_lock_is_reported(sent):
    with pytest.raises(EventsError, match=r"line 2: release: '3' .* 3\.1, 3\.10.* --lock"):
        sent("device,release,used", "a,3,add", other_releases=[NEWER])
    assert "'3.10'" in sent("device,release,used", "a,3.1,add", other_releases=[NEWER])[-1]


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (plan_of(FOLLOWING), "label"),
        (plan_of(FOLLOWING, "3.1"), "label"),
        (plan_of(FOLLOWING.replace('"a"', '"b"'), "4"), "apps"),
    ],
)
def test_locks_that_rows_could_not_choose_between_are_refused(sent, other, reason):
    with pytest.raises(EventsError, match=reason):
        sent("device,used", "a,add", other_releases=[other])


def test_a_device_has_one_row_for_a_month_if_all_metrics_are_monthly(read):
    events = read("device,time,used\na,2026-12-01,add\na,2026-12-09,list", OLDER)
    assert events.held("used") == [{"add", "list"}]
