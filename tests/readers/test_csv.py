"""Delimited files as people save them give one result, or an error that names the row."""

import gzip
import math
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import tdaflow as tda

pytestmark = pytest.mark.filterwarnings("error")

NAN = math.nan
PLAIN = """\
time,temp,flow
2024-01-12 10:30:00,1.5,1200.25
2024-01-13 10:30:00,-2.5,1300
2024-01-14 10:30:00,3,1400.5
"""
HEAD, *ROWS = PLAIN.splitlines(keepends=True)
BODY = "".join(ROWS)
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def dated(spelling):
    return re.sub(r"2024-01-(\d\d) 10:30:00", spelling, PLAIN)


SPELLINGS = {
    "plain": PLAIN,
    "bom": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "aligned by spaces": dated(r"  2024-01-\1T10:30").replace(",", " \t  "),
    "decimal commas": GERMAN,
    "thousands points": re.sub(r";1(\d00)", r";1.\1", GERMAN),
    "thousands spaces": re.sub(r";1(\d00)", ";1\u00a0\\1", GERMAN),
    "thousands commas": re.sub(r",1(\d00.*)", r',"1,\1"', PLAIN),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', PLAIN),
    "padded": PLAIN.replace(",", " , "),
    "upper case": HEAD.upper() + BODY,
    "title": "Plant 7, north side\n\n" + PLAIN,
    "padded title": "Plant 7,,\n,,\n" + PLAIN,
    "long preamble": "".join(f"Setting {i},{i}\n" for i in range(60)) + PLAIN,
    "excel hint": "sep=;\n" + GERMAN,
    "groups": ",Inlet,Inlet\n" + PLAIN,
    "units": HEAD + "UTC,°C,l/min\n" + BODY,
    "comments": "# a,b,c\n" + HEAD + ROWS[0] + "# off, on, off\n#note\n" + ROWS[1] + ROWS[2],
    "header in a comment": "# " + PLAIN,
    "blank rows": HEAD + "\n" + ROWS[0] + "  \n,,\n" + ROWS[1] + ROWS[2] + ",,\n\n",
    "closing delimiter": PLAIN.replace("\n", ",\n"),
    "closing delimiter in rows": HEAD + BODY.replace("\n", ",\n"),
    "closing delimiter in header": HEAD.replace("\n", ",\n") + BODY,
    "pandas index": "," + HEAD + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "notes": HEAD.replace("\n", ",note\n") + BODY.replace("\n", ',"a; b, c"\n'),
    "inches": HEAD.replace("\n", ",pipe\n") + BODY.replace("\n", ',5" wide\n'),
    "newest first": HEAD + "".join(reversed(ROWS)),
    "repeated rows": PLAIN + ROWS[1] + ROWS[1],
    "day first": dated(r"\1/01/2024 10:30"),
    "month first": dated(r"1/\1/24 10:30 AM"),
    "short year": dated(r"\1.01.24 10:30"),
    "month name": dated(r"\1 Jan 2024 10:30:00"),
    "month name first": dated(r'"January \1, 2024 10:30"'),
    "spreadsheet month": dated(r"\1-Jan-24 10:30"),
    "slashes": dated(r"2024/01/\1 10:30:00.000"),
    "compact": dated(r"202401\1T103000"),
    "ctime": dated(r"Mon Jan \1 10:30:00 2024").replace("time", "taken"),
    "zulu": dated(r"2024-01-\1T10:30:00Z"),
    "utc": dated(r"2024-01-\1 10:30:00 UTC"),
    "offset": dated(r"2024-01-\1T16:00:00+05:30"),
    "afternoon with offset": dated(r"01/\1/2024 12:30 PM +0200"),
    "date and clock": dated(r"\1.01.2024,10:30").replace("time", "date,time"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "plant.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tda.read_csv(path, **options)

    return read


@pytest.mark.parametrize("columns", [None, ["temp", "flow"]])
@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_series(read, name, columns):
    series = read(SPELLINGS[name], columns=columns)
    assert series.dims == ("time", "channel")
    assert series.values.tolist() == [[1.5, 1200.25], [-2.5, 1300], [3, 1400.5]]
    assert_array_equal(series["time"], pd.date_range("2024-01-12 10:30", periods=3))
    upper = name == "upper case" and columns is None
    assert list(series["channel"].values) == (["TEMP", "FLOW"] if upper else ["temp", "flow"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("1.5", "about 1.5"), "line 2: 'temp' is 'about 1.5'"),
        (PLAIN.replace("\n", "\n\n").replace("1300", "#DIV/0!"), "line 5: 'flow' is '#DIV/0!'"),
        (PLAIN.replace("-2.5", '"2,5"'), "line 3: 'temp' is '2,5'"),
        (GERMAN.replace("-2,5", "2.5"), "line 3: 'temp' is '2.5'"),
        (PLAIN[:-8], "line 4: '2024-01-14 10:30:00,3' has 2 field"),
        (PLAIN.replace(",1200.25", ""), "line 2: .* has 2 field"),
        (HEAD + BODY.replace("3,", "3.0,").replace("1300", "1300.0").replace(".", ","), "line 2"),
        (PLAIN + "Total,2,3900\n", "line 5: 'time' is 'Total'"),
        (PLAIN + "now,2,3900\n", "line 5: 'time' is 'now'"),
        (PLAIN.replace("2024-01-12 10:30:00", "start"), "line 2: 'time' is 'start'"),
        (PLAIN + ",2,3900\n", "line 5: 'time' is empty"),
        (PLAIN.replace("01-13", "02-30"), "line 3: 'time' is '2024-02-30"),
        (dated(r"\1.01.2024").replace("14.01", "30.02"), "line 4: 'time' is '30.02.2024'"),
        (PLAIN.replace("2024-01-13", "9999-01-13"), "line 3: .* 1678 to 2261"),
        (dated(r"2024-01-\1 10:30 CST"), "line 2: .* time_format"),
        (dated(r"\1/01/2024").replace("14/01", "01/14"), "line 4: 'time' is '01/14/2024'"),
        (PLAIN.replace("13 10:30:00", "13 10:30:00+01:00"), "line 2: .* no UTC offset"),
        ('t,x,note\n1,2,"open\n2,3,b\n', "line 2: a quote is never closed"),
        ('t,x,note\n1,2,"open\n2,3,"b"\n3,4,c\n', "line 2: a quote is never closed"),
        (HEAD + ROWS[0] * 20 + "01/02/2024 10:30,1,2\n", "line 22: .*dayfirst"),
        (HEAD + ROWS[0] * 20 + "01/01/2025,1,2\n02/01/2025,1,2\n", "line 23: .*dayfirst"),
        (dated(r"\g<1>022024 10:30").replace("13022", "01022"), "line 2: .*time_format"),
        ("start,end,x\n2024-01-01,2024-01-02,1\n", "start, end. Name one as time"),
        ("t,x,x\n1,2,3\n", "'x' twice"),
        ("t,x\n" + "".join(f"{t},{t if t > 5 else 'off'}\n" for t in range(20)), "line 2: 'x'"),
        ("site,x\na,off\nb,1\na,2\n", "line 2: 'x' is 'off'"),
        ("x\nabout 1\n2\n3\n", "line 2: 'x' is 'about 1'"),
        ("t;x\n0;10.844\n1;8.127\n", "line 2: 'x' is '10.844'.*decimal"),
        ("Datum;x\n16. Mai 2024;1\n15. Mai 2024;2\n", "line 2: 'Datum' is .*time_format"),
        ("t,x,y\n0,5%,1\n1,6%,1\n", "line 2: 'x' is '5%'"),
        (HEAD, "no rows"),
        ("", "no rows"),
        (PLAIN.encode("utf-16"), "Set encoding"),
    ],
)
def test_faults_are_named_with_file_row_and_value(read, text, message):
    with pytest.raises(tda.InputError, match=f"plant.csv.*{message}"):
        read(text)


def test_wrong_options_say_what_would_fit(read):
    with pytest.raises(tda.InputError, match=r"no column 'tmp'. Did you mean 'temp'"):
        read(PLAIN, columns="tmp")
    for option in ("duplicates", "timezone", "encoding", "delimiter", "decimal"):
        with pytest.raises(tda.SpecError, match=option):
            read(PLAIN, **{option: "other"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_read_when_named(read, encoding):
    series = read(PLAIN.replace("temp", "°C").encode(encoding), encoding=encoding)
    assert series.sel(channel="°C").values.tolist() == [1.5, -2.5, 3]


def test_markers_may_look_like_numbers_or_fill_the_first_rows(read):
    series = read("t;x\n0;1,5\n1;-999,9\n2;inf\n", missing=["-999,9", "inf"])
    assert_array_equal(series[:, 0], [1.5, NAN, NAN])
    late = "t,x,y\n" + "".join(f"{t},1,{'off' if t < 30 else 2}\n" for t in range(31))
    assert_array_equal(read(late, missing=["off"])[-2:], [[1, NAN], [1, 2]])


def test_missing_values_are_nan(read):
    text = "t,x\n0,\n1,NA\n2,#N/A\n3,-999.0\n4,Offline\n5,inf\n6,7\n7,8\n"
    series = read(text, missing=[-999, "offline"])
    assert_array_equal(series[:, 0], [NAN, NAN, NAN, NAN, NAN, math.inf, 7, 8])


@pytest.mark.parametrize(
    ("text", "times", "channels", "values"),
    [
        ("x\n1\n1\n3\n", [0, 1, 2], ["x"], [[1], [1], [3]]),
        ("1 2\t3\n4 5\t6\n", [0, 1], ["0", "1", "2"], [[1, 2, 3], [4, 5, 6]]),
        ("Exported,2024-01-01\nt,x\n7,1\n8,2\n", [7, 8], ["x"], [[1], [2]]),
        ("Title\n\nx\nNaN\n1\n  \n2\n", [0, 1, 2], ["x"], [[NAN], [1], [2]]),
        ("a,b\n-,-\n1,2\n3,\n,\n,\n", [0, 1], ["a", "b"], [[1, 2], [3, NAN]]),
        ("x\n1,5\n2\n", [0, 1], ["x"], [[1.5], [2]]),
        ("\ufeff1,5\n2,6\n", [0, 1], ["0", "1"], [[1, 5], [2, 6]]),
        (",0,1\n0,5,6\n1,7,8\n", [0, 1], ["0", "1"], [[5, 6], [7, 8]]),
        ("p,T\n1,20\n,\n2,19\n", [0, 1, 2], ["p", "T"], [[1, 20], [NAN, NAN], [2, 19]]),
        ("Time (s);x\n0,5;1\n1;2\n", [0.5, 1], ["x"], [[1], [2]]),
        ("time,101,102\n7,1,2\n8,3,4\n", [7, 8], ["101", "102"], [[1, 2], [3, 4]]),
        ("t,x\n1700000000000000001,1\n,\n", [1700000000000000001], ["x"], [[1]]),
    ],
)
def test_time_is_numbers_or_counts_rows(read, text, times, channels, values):
    series = read(text)
    assert series["time"].values.tolist() == times
    assert series["channel"].values.tolist() == channels
    assert_array_equal(series, values)


@pytest.mark.parametrize(
    ("cell", "time_format"),
    [
        ("1705055400", "s"),
        ("1705055400000", "ms"),
        ("45303.4375", "excel"),
        ("202401121030", "%Y%m%d%H%M"),
    ],
)
def test_a_time_format_makes_dates_of_numbers(read, cell, time_format):
    series = read(f"date,x\n{cell},1\n", time_format=time_format)
    assert series["time"].values == [np.datetime64("2024-01-12T10:30")]


def test_rows_are_counted_on_request(read):
    assert read("year,x\n2024,1\n2024,2\n", time=[], columns="x")["time"].values.tolist() == [0, 1]


@pytest.mark.parametrize("cells", ["2024-05,2024-04", "05/2024,04/2024", "May 2024,April 2024"])
def test_months_begin_on_their_first_day(read, cells):
    series = read("month,x\n" + "".join(f"{cell},1\n" for cell in cells.split(",")))
    assert_array_equal(series["time"], pd.to_datetime(["2024-04-01", "2024-05-01"]))


def test_serial_days_are_mentioned(read):
    with pytest.warns(tda.DataWarning, match="time_format='excel'"):
        read("date,x\n45303,1\n")


def test_day_and_month_are_never_guessed(read):
    text = "time,x\n01/02/2024,1\n02/02/2024 12:00,2\n"
    with pytest.raises(tda.InputError, match=r"line 2: 'time' is '01/02/2024'.*dayfirst"):
        read(text)
    assert read("time,x\n02/02/2024,1\n")["time"].dt.dayofyear == 33
    assert read(text, dayfirst=True)["time"].dt.month.values.tolist() == [2, 2]
    assert read(text, dayfirst=False)["time"].dt.month.values.tolist() == [1, 2]
    with pytest.raises(tda.InputError, match="time_format"):
        read("time,x\n24/01/30,1\n24/01/31,2\n")


def test_thousands_and_three_decimals_are_never_confused(read):
    for text in ('t,x\n0,987\n1,"1,234"\n', "t;x\n0;987\n1;1,234\n", "t;x\n0;987\n1;1.234\n"):
        with pytest.raises(tda.InputError, match=r"line 3: 'x' is '1.234'.*decimal"):
            read(text)
        assert {read(text, decimal=mark).values[1, 0] for mark in ".,"} == {1234, 1.234}
    assert read("t,x\n0,987\n1,1.234\n").values[1, 0] == 1.234
    assert read("t;x;y\n0;1.234;0,5\n").values.tolist() == [[1234, 0.5]]
    late = "t;x\n" + "".join(f"{t};1,234\n" for t in range(2000)) + "2000;0,5\n"
    assert read(late).values[0, 0] == 1.234


def local(*clocks, day="2024-10-27"):
    return "time,x\n" + "".join(f"{day} {clock},{x}\n" for x, clock in enumerate(clocks))


def test_row_order_settles_the_hour_that_clocks_repeat(read):
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    for order in (1, -1):
        series = read(local(*clocks[::order]), timezone="Europe/Paris")
        assert_array_equal(series["time"], pd.date_range("2024-10-26 23:30", None, 6, "30min"))
        assert series.values[::order, 0].tolist() == [0, 1, 2, 3, 4, 5]
    long = "time,id,x\n" + "".join(f"2024-10-27 {c},{i},1\n" for c in clocks for i in "ab")
    assert read(long, id="id", timezone="Europe/Paris").values.tolist() == [[[1], [1]]] * 6


def test_clock_changes_that_rows_do_not_settle_are_errors(read):
    with pytest.raises(tda.InputError, match=r"line 3: .* 02:30:00 came twice"):
        read(local("01:30", "02:30", "03:30"), timezone="Europe/Paris")
    with pytest.raises(tda.InputError, match=r"line 3: .* 02:30:00 never came"):
        read(local("01:30", "02:30", day="2024-03-31"), timezone="Europe/Paris")
    series = read(local("02:30+02:00", "02:30+01:00"), timezone="Asia/Tokyo")
    assert series["time"].dt.hour.values.tolist() == [0, 1]


def test_a_growing_file_is_read_in_the_first_pass_of_the_repeated_hour(read):
    clock = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    utc = pd.date_range("2024-10-26 23:30", periods=6, freq="30min")
    for rows in range(1, 7):
        assert_array_equal(read(local(*clock[:rows]), timezone="Europe/Paris")["time"], utc[:rows])
    with pytest.raises(tda.InputError, match="came twice"):
        read(local("00:30", "02:30"), timezone="Europe/Paris")


def test_shuffled_rows_do_not_settle_the_repeated_hour(read):
    with pytest.raises(tda.InputError, match="came twice"):
        read(local("01:00", "02:00", "04:00", "02:00", "03:00"), timezone="Europe/Paris")


def test_conflicting_rows_are_an_error_until_settled(read):
    text = "t,x\n1,1\n0,0.1\n1,4\n0,0.1\n0,0.1\n2,\n2,\n"
    with pytest.raises(tda.InputError, match=r"\[1.0\] in .*line 2, but \[4.0\] in .*line 4. 1 t"):
        read(text)
    for duplicates, value in (("first", 1), ("last", 4), ("mean", 2.5)):
        assert_array_equal(read(text, duplicates=duplicates)[:, 0], [0.1, value, NAN])


def test_a_long_table_without_its_id_is_told_which_column_may_be_one(read):
    with pytest.raises(tda.InputError, match="id, if a column such as 'sensor' tells"):
        read("t,sensor,x\n0,a,1\n0,b,2\n")


def test_a_long_table_gets_a_dimension_for_its_ids(read):
    series = read("t,Site,x\n1,NA,1\n0,#7,2\n1,#7,3\n", id="site")
    assert series.dims == ("time", "site", "channel")
    assert series["site"].values.tolist() == ["#7", "NA"]
    assert_array_equal(series[..., 0], [[2, NAN], [3, 1]])
    assert read("t,n,x\n0,10,1\n0,9,2\n", id="n")["n"].values.tolist() == [9, 10]
    assert read("t,n,x\n0,07,1\n0,7,2\n", id="n")["n"].values.tolist() == ["07", "7"]
    assert read("t,n,x\n0,é,1\n1,e\u0301,2\n", id="n")["n"].values.tolist() == ["é"]
    counted = read("channel,x\na,1\nb,2\na,3\n", id="channel")
    assert_array_equal(counted.sel(channel=["a", "b"]), [[1, 2], [3, NAN]])


def test_gaps_are_reported_once(read):
    with pytest.warns(tda.DataWarning, match=r"2 gap.*resample.*max_gap") as caught:
        series = read("t,x\n0,1\n1,1\n2,1\n5,1\n6,1\n9,1\n")
    assert [warning.filename for warning in caught] == [__file__]
    assert series.attrs["gaps"] == 2


def test_files_are_joined_whatever_their_spelling(tmp_path):
    files = {
        "a.csv": "time;x;y;note\n13.01.2024;1,5;2;\n",
        "b.csv": "Time;Y;X;note\n12.01.2024;4;1,234;checked\n",
        "c.csv": "time,x,y\n",
        "d.csv": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "e.csv.gz").write_bytes(gzip.compress(b"time,x,y\n2024-01-14,5.5,\n"))
    for path in (tmp_path, tmp_path / "*.csv*"):
        series = tda.read_csv(path)
        assert_array_equal(series, [[1.234, 4], [1.5, 2], [5.5, NAN]])
        assert series["time"].dt.day.values.tolist() == [12, 13, 14]
        assert series.attrs == {"source": str(path), "gaps": 0}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("t,x,y\n2,1,1\n", "numbers under"),
        ("x\n1\n", "no obvious time"),
        ("t,x\n2024-01-01,1\n", "dates for times"),
        ("t,x\n1,2\n", r"a.csv, line 2, but .*b.csv, line 2"),
    ],
)
def test_files_that_disagree_are_named(tmp_path, other, message):
    (tmp_path / "a.csv").write_text("t,x\n1,1\n")
    (tmp_path / "b.csv").write_text(other)
    with pytest.raises(tda.InputError, match=message):
        tda.read_csv(tmp_path)


def test_a_listed_column_is_nan_in_the_files_that_lack_it(tmp_path):
    (tmp_path / "a.csv").write_text("t,old,x\n0,1,2\n")
    (tmp_path / "b.csv").write_text("t,x,new\n1,3,4\n")
    with pytest.warns(tda.DataWarning, match=r"'(new|old)' is NaN in 1 file"):
        series = tda.read_csv(tmp_path, columns=["new", "old", "x"])
    assert_array_equal(series, [[NAN, 1, 2], [4, NAN, 3]])
    with pytest.raises(tda.InputError, match=r"no column 'olt'. Did you mean 'old'"):
        tda.read_csv(tmp_path, columns=["x", "olt"])
    with pytest.raises(tda.InputError, match=r"a.csv has no column 'new'"):
        tda.read_csv(tmp_path, columns=["new"])


def test_a_cut_archive_is_an_error(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(PLAIN.encode())[:-12])
    with pytest.raises(tda.InputError, match=r"a.csv.gz cannot be read"):
        tda.read_csv(tmp_path)


@pytest.mark.parametrize(
    ("name", "delimiter"),
    [
        ("nab/nyc_taxi.csv", ","),
        ("nab/machine_temperature_system_failure.csv", ","),
        ("nab/ec2_request_latency_system_failure.csv", ","),
        ("indices/sp500.csv", ","),
        ("skab/other/13.csv", ";"),
    ],
)
def test_public_files_agree_with_pandas(data, name, delimiter):
    options = {"index_col": 0, "parse_dates": True}
    frame = pd.read_csv(data / name, sep=delimiter, **options)
    frame = frame[~frame.index.duplicated(keep="last")].sort_index()
    with warnings.catch_warnings(action="ignore", category=tda.DataWarning):
        series = tda.read_csv(data / name, duplicates="last")
    np.testing.assert_allclose(series, frame, rtol=1e-14)
    assert_array_equal(series["time"], frame.index)
    assert list(series["channel"].values) == list(frame)
