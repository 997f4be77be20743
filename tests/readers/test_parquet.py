"""Parquet as pandas, Dask and Spark write it."""

import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pyarrow import parquet

import tdaflow as tda


@pytest.fixture
def read(tmp_path):
    def read(table, writing=None, **options):
        parquet.write_table(pa.table(table), tmp_path / "a.parquet", **(writing or {}))
        return tda.read_parquet(tmp_path / "a.parquet", **options)

    return read


def test_parquet_types_and_partitions(tmp_path):
    frame = pd.DataFrame(
        {
            "price": [Decimal("0.1"), Decimal("19.99")],
            "count": pd.array([None, 2**53 + 2], "Int64"),
            "kind": pd.Categorical(["x", "y"]),
            "tags": [[1], [2]],
            "site": ["a b", "c"],
        },
        pd.date_range("2024-01-01 01:00", periods=2, freq="h", tz="Europe/Paris"),
    )
    frame.to_parquet(tmp_path, partition_cols=["site"])
    (tmp_path / "empty.parquet").touch()
    frame[:0].to_parquet(tmp_path / "none.parquet")
    series = tda.read_parquet(tmp_path, id="site", timezone="Asia/Tokyo")
    assert series["time"].dt.hour.values.tolist() == [0, 1]
    assert series["site"].values.tolist() == ["a b", "c"]
    assert_array_equal(series.max("site"), [[0.1, np.nan], [19.99, 2**53 + 2]])
    with pytest.raises(tda.InputError, match=r"row 1: 'kind' is 'x'"):
        tda.read_parquet(tmp_path, columns="kind")


def test_a_cut_parquet_file_is_an_error(tmp_path):
    (tmp_path / "a.parquet").write_bytes(pd.DataFrame({"x": [1]}).to_parquet()[:-100])
    with pytest.raises(tda.InputError, match=r"a.parquet is not a whole Parquet file"):
        tda.read_parquet(tmp_path)


def test_an_index_that_pandas_keeps_only_as_a_note_is_the_time(read):
    frame = pd.DataFrame({"x": [1, 2, 3]}, pd.RangeIndex(30, 0, -10, name="t"))
    series = read(frame, {"row_group_size": 2})
    assert series[:, 0].to_series().to_dict() == {10: 3, 20: 2, 30: 1}
    assert read(frame.rename_axis("row")).values.tolist() == [[1], [2], [3]]


def test_an_index_without_a_name_is_no_channel(read):
    assert read({"t": [5, 6], "x": [1, 2], "__null_dask_index__": [0, 1]}).shape == (2, 1)


def test_periods_begin_on_their_first_day_whether_or_not_their_type_is_known(read, tmp_path):
    series = read(pd.DataFrame({"x": [1, 2]}, pd.period_range("2024-01", periods=2, freq="M")))
    assert_array_equal(series["time"], pd.to_datetime(["2024-01-01", "2024-02-01"]))
    fresh = f"import tdaflow; print(tdaflow.read_parquet({str(tmp_path)!r}).time.values[1])"
    assert subprocess.check_output([sys.executable, "-c", fresh]).startswith(b"2024-02-01T00")


def test_a_folder_can_give_the_time(tmp_path):
    pd.DataFrame({"year": [2002, 2001], "x": [1, 2]}).to_parquet(tmp_path, partition_cols=["year"])
    assert tda.read_parquet(tmp_path)[:, 0].to_series().to_dict() == {2001: 2, 2002: 1}


def test_a_folder_for_missing_ids_is_no_id(tmp_path):
    frame = pd.DataFrame({"t": [0, 1], "pump": ["a", None], "x": [1, 2]})
    frame.to_parquet(tmp_path, partition_cols=["pump"])
    with pytest.raises(tda.InputError, match="'pump' is empty"):
        tda.read_parquet(tmp_path, id="pump")


def test_a_far_date_of_spark_does_not_wrap_round(read):
    with pytest.raises(tda.InputError, match=r"9999-12-31.*1678 to 2261"):
        read({"t": [datetime(9999, 12, 31)], "x": [1]}, {"use_deprecated_int96_timestamps": True})


def test_a_marker_is_missing_in_single_precision_too(read):
    assert_array_equal(read({"x": np.float32([1, -999.9])}, missing=[-999.9]), [[1], [np.nan]])


def test_ids_are_text_or_refused(read):
    devices = pa.array([UUID(int=2**127).bytes], pa.uuid())
    assert read({"x": [1], "d": devices}, id="d")["d"].item() == str(UUID(int=2**127))
    with pytest.raises(tda.InputError, match=r"row 1: 'd' is '\[1\]', which has no text"):
        read({"x": [1], "d": [[1]]}, id="d")
