import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import tdaflow as tda
from tdaflow.lazy import chunking

NAN = math.nan
TS = """\
# Two walks
@problemName Walks
@dimensions 2
@equalLength false
@classLabel true Slow Fast
@data
1,2,3:4,5,6:Slow
7,?,9,NaN:1,2,3,NaN:Fast
"""


def items(collection):
    return [item.tolist() for block in collection.blocks.to_delayed() for item in block.compute()]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "set.txt").write_bytes(text.encode())
        return tda.read_ucr(tmp_path / "set.txt", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1\t0\t3\t1\n-1\t5\tNaN\tNaN\n",
        "\ufeff1,0,3,1\r\n\r\n-1,5,,\r\n",
        "1, +0, 3., .1E1\n-1, 5, ?, nan\n",
        "  1.0e+00  0  3  1\r -1.0e+00  5",
        "@timeStamps true\n@classLabel true 1 -1\n@data\n(0,0),(1,3),(2,1):1\n(10:30,5):-1\n",
    ],
)
def test_labels_are_split_off_and_padding_is_removed(read, text):
    samples = read(text)
    assert samples.dims == ("sample",)
    assert samples.coords["label"].values.tolist() == [1, -1]
    assert items(samples) == [[0, 3, 1], [5]]


def test_channels_are_kept_or_picked(read):
    assert_equal(items(read(TS)), [[[1, 4], [2, 5], [3, 6]], [[7, 1], [NAN, 2], [9, 3]]])
    assert items(read(TS, channel=1)) == [[4, 5, 6], [1, 2, 3]]
    assert items(read(TS, channel=[1, 0]))[0] == [[4, 1], [5, 2], [6, 3]]
    with pytest.raises(tda.InputError, match="0 to 1"):
        read(TS, channel=2)


def test_labels_follow_through_to_diagrams(read):
    diagrams = tda.persistence(read(TS, channel=0), tda.Sublevel()).sel(homology=0)
    assert diagrams.coords["label"].values.tolist() == ["Slow", "Fast"]
    first, second = diagrams.to_list()
    assert (first.tolist(), second) == ([[1, math.inf]], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TS[:-3], "line 8: its label 'Fa'"),
        (TS[:-10], "line 8: it has 1 channel"),
        (TS.replace("5", "five"), "line 7: 'five' is not a number"),
        (TS.replace("false", "true\n@seriesLength 3"), "line 9: it has 4 value"),
        ("1\t2\t3\n" * 3 + "1\t2", "line 4: it has 1 value"),
        ("1\t2\n1\t\t\n", "line 2: it lacks its label or its values"),
        ("1\t2\n\n1\n", "line 3: it lacks its label or its values"),
        ("", "no series"),
    ],
)
def test_faults_name_the_line(read, text, message):
    with pytest.raises(tda.InputError, match=f"set.txt.*{message}"):
        read(text)


def test_large_sets_are_read_again_in_blocks(tmp_path, small_blocks):
    table = np.random.default_rng(0).integers(9, size=(40, 30))
    for name, part in (("a_TEST.tsv", table[:25]), ("a_TRAIN.tsv", table[25:])):
        np.savetxt(tmp_path / name, part, delimiter="\t")
    samples = tda.read_ucr(tmp_path)
    assert items(samples) == table[:, 1:].tolist()
    assert samples.coords["file"].values[[24, 25]].tolist() == ["a_TEST.tsv", "a_TRAIN.tsv"]
    np.savetxt(tmp_path / "a_TRAIN.tsv", table[:15], delimiter="\t")
    with pytest.raises(tda.InputError, match="changed while"):
        items(samples)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blocks_may_begin_anywhere_in_a_run_of_lines(tmp_path, small_blocks, monkeypatch, end):
    monkeypatch.setattr(chunking, "BLOCK_BYTES", 700)
    series = [[*range(i, i + 1 + i % 9)] for i in range(300)]
    lines = ["@classLabel true a", "@data", *(f"{str(each)[1:-1]}:a" for each in series)]
    (tmp_path / "a.ts").write_text(end.join(lines), newline="")
    assert items(tda.read_ucr(tmp_path)) == series
    (tmp_path / "a.ts").write_text(end.join([*lines, "1,x:a"]), newline="")
    with pytest.raises(tda.InputError, match="line 303: 'x' is not"):
        tda.read_ucr(tmp_path)


def test_a_source_that_may_gain_files_always_names_them(tmp_path):
    (path := tmp_path / "a.tsv").write_text("1\t2\t3\n")
    for source in (tmp_path, tmp_path / "*.tsv", [path]):
        assert tda.read_ucr(source).coords["file"].values.tolist() == ["a.tsv"]
    assert "file" not in tda.read_ucr(path).coords


def test_a_line_without_end_is_refused(tmp_path, small_blocks, monkeypatch):
    monkeypatch.setattr("tdaflow.readers.lines._LONGEST", 5000)
    (tmp_path / "a.tsv").write_text("1\t2\n" + "1\t" * 20_000)
    with pytest.raises(tda.InputError, match="line 2: it is over 5 kB long"):
        tda.read_ucr(tmp_path)


def test_public_sets(data):
    table = np.loadtxt(data / "ucr/GunPoint_TRAIN.tsv")
    samples = tda.read_ucr(data / "ucr/GunPoint_TRAIN.tsv")
    assert_array_equal(items(samples), table[:, 1:])
    assert_array_equal(samples.coords["label"], table[:, 0])
    assert np.shape(items(tda.read_ucr(data / "ucr/BasicMotions_*.ts"))) == (80, 100, 6)
    lengths = [*map(len, items(tda.read_ucr(data / "ucr/PickupGestureWiimoteZ_TRAIN.ts")))]
    assert (len(lengths), min(lengths), max(lengths)) == (50, 29, 361)


def test_labels_that_are_not_utf_8_are_refused_rather_than_merged(tmp_path):
    (tmp_path / "a.tsv").write_bytes("# é\né\t1\t2\nè\t3\t4\n".encode("cp1252"))
    with pytest.raises(tda.InputError, match=r"line 2: .*utf-8"):
        tda.read_ucr(tmp_path)


def test_a_token_in_the_address_stays_out_of_the_labels(tmp_path, web):
    for name in "ab":
        (tmp_path / f"{name}.tsv").write_text("1\t2\t3\n")
    samples = tda.read_ucr([f"http://{web}/{name}.tsv?token=secret" for name in "ab"])
    assert samples.coords["file"].values.tolist() == ["a.tsv", "b.tsv"]
