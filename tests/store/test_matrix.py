"""A stored matrix is right, resumes and grows, and never trusts another job's tiles."""

import shutil
import subprocess
import sys
from itertools import count

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import tdaflow as tda
from tdaflow.store.commit import writing
from tdaflow.store.place import Place
from tdaflow.store.verbs import staged
from tests.faults import disk_fills_after
from tests.lazy.pairs.toys import Gap, counted, gaps, lines
from tests.samples import assert_same, sensors, sublevel

LENGTHS = [3, 1, None, 4, 0, 5, 9, 2, 6, 5, 3, 5, 8, 7]


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


def matrix(lengths, against=None, tile=4, **options):
    return tda.pairwise(lines(lengths), Gap(), against and lines(against), tile=tile, **options)


def interrupt(result, url, tiles, **options):
    with counted(fail_after=tiles), pytest.raises(InterruptedError):
        tda.save(result, url, **options)


def test_a_saved_matrix_has_its_values_and_labels_and_plain_xarray_reads_it(folder):
    lazy = tda.pairwise(sublevel(sensors(16)), Gap(), tile=3, dtype="float32")
    stored = tda.save(lazy, folder)
    xr.testing.assert_identical(stored, lazy)
    assert stored.dtype == np.float32
    assert_same(xr.open_zarr(folder)["gap"], lazy)
    assert tda.verify(folder) == {}
    assert "tiles" not in (Place.at(folder) / "_tdaflow").names()


@pytest.mark.parametrize("derive", [np.sqrt, xr.DataArray.transpose, lambda m: m[1:, ::2]])
def test_a_derived_matrix_is_saved_as_the_array_that_it_is(derive, tmp_path):
    derived = derive(matrix(LENGTHS, [1, 2, 3]))
    assert_same(tda.save(derived, tmp_path), derived)


def test_a_rerun_does_only_the_missing_tiles_and_then_nothing(folder):
    interrupt(matrix(LENGTHS), folder, tiles=6)
    with pytest.raises(tda.StoreError, match="unfinished"):
        tda.load(folder)
    with pytest.raises(FileNotFoundError):
        xr.open_zarr(folder)
    for left in (4, 0):
        with counted() as work:
            assert_array_equal(tda.save(matrix(LENGTHS), folder), gaps(LENGTHS))
        assert work["tiles"] == left


def test_a_rerun_keeps_the_tiling_whatever_its_threads_blocks_and_order_of_bars(tmp_path):
    diagrams = [[(0, n), (1, 2)] for n in range(1, 100)]
    measure = Gap(seconds=1.0)
    interrupt(tda.pairwise(diagrams, measure), tmp_path, tiles=7)
    again = tda.Diagrams.from_list([bars[::-1] for bars in diagrams]).chunk(sample=7)
    with dask.config.set(scheduler="threads", num_workers=3), counted() as work:
        assert_array_equal(tda.save(tda.pairwise(again, measure), tmp_path), gaps(range(99)))
    assert work["tiles"] == 10 - 7


def test_a_new_process_resumes_after_a_kill(tmp_path):
    script = """
import os, signal, sys, dask, tdaflow as tda
from tests.lazy.pairs.toys import Gap, lines
tiles, compare = iter(range(4)), Gap.compare
def doomed(*arguments):
    if next(tiles, None) is None:
        os.kill(os.getpid(), signal.SIGTERM)
    return compare(*arguments)
Gap.compare = doomed
with dask.config.set(scheduler="synchronous"):
    tda.save(tda.pairwise(lines(range(12)), Gap(), tile=4), sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode
    with counted() as work:
        assert_array_equal(tda.save(matrix(range(12)), tmp_path), gaps(range(12)))
    assert work["tiles"] == 2


@pytest.mark.parametrize("old", [1, 4, 6, 13])
def test_appended_diagrams_cost_only_their_rows_and_columns(old, tmp_path):
    before = tda.save(matrix(LENGTHS[:old]), tmp_path)
    with counted() as work:
        after = tda.save(matrix(LENGTHS, tile=None), tmp_path)
    assert_same(after, matrix(LENGTHS))
    assert_array_equal(before, gaps(LENGTHS[:old]))
    new = len(LENGTHS) - old
    assert old * new + new**2 / 2 <= work["pairs"] <= old * new + new**2


def test_both_sides_of_a_rectangle_can_grow(folder):
    for rows, columns, pairs in [(3, 2, 6), (9, 2, 12), (9, 7, 45), (10, 9, 27)]:
        lazy = matrix(LENGTHS[:rows], range(columns))
        with counted() as work:
            stored = tda.save(lazy, folder)
        assert_same(stored, lazy)
        assert work["pairs"] == pairs


@pytest.mark.parametrize("stacked", [False, True])
def test_labels_of_every_kind_grow_with_the_matrix(stacked, tmp_path):
    diagrams = sublevel(sensors(16)).sel(homology=0)
    zoned = pd.date_range("2026-03-29", periods=7, freq="h", tz="Europe/Paris")
    diagrams = diagrams.assign_coords(shift=("time", list("abcdefg")), local=("time", zoned))
    for length in (2, 7, 7):
        part = diagrams.isel(time=slice(length))
        if stacked:
            part = part.assign_coords(local=0).stack(case=["time", "sensor"])
        lazy = tda.pairwise(part, Gap(), tile=4)
        assert_same(tda.save(lazy, tmp_path), lazy)


def test_a_failure_at_any_write_of_an_append_leaves_the_old_matrix(tmp_path):
    tda.save(matrix(LENGTHS[:3]), tmp_path / "old")
    for writes in count():
        store = shutil.copytree(tmp_path / "old", tmp_path / str(writes))
        try:
            with disk_fills_after(writes):
                tda.save(matrix(LENGTHS[:6]), store)
            break
        except tda.StoreError:
            assert_same(tda.load(store), matrix(LENGTHS[:3]))
        other = [*LENGTHS[:3], 70, 80]
        assert_array_equal(tda.save(matrix(other), store), gaps(other))
    assert writes > 10


def test_a_job_killed_between_a_tile_and_its_receipt_poisons_no_other(tmp_path):
    ours, theirs = range(8), range(0, 80, 10)
    interrupt(matrix(ours), tmp_path / "start", tiles=2)
    for writes in count():
        store = shutil.copytree(tmp_path / "start", tmp_path / str(writes))
        try:
            with disk_fills_after(writes):
                tda.save(matrix(theirs), store)
            break
        except tda.StoreError:
            assert_array_equal(tda.save(matrix(ours), store), gaps(ours))
    assert writes > 15


def test_receipts_lapse_when_an_ordinary_array_is_written_over_their_tiles(tmp_path):
    interrupt(matrix(LENGTHS), tmp_path, tiles=8)
    with writing(Place.at(tmp_path)) as writer:
        staged(writer, matrix(LENGTHS) + 1)
    assert_array_equal(tda.save(matrix(LENGTHS), tmp_path), gaps(LENGTHS))


def test_receipts_lapse_when_their_chunks_are_swept_away(tmp_path):
    tda.save(matrix(LENGTHS[:4]), tmp_path)
    interrupt(matrix(LENGTHS), tmp_path, tiles=8)
    with writing(Place.at(tmp_path)) as writer:
        writer.sweep()
    assert_array_equal(tda.save(matrix(LENGTHS), tmp_path), gaps(LENGTHS))


OTHER_JOBS = {
    "other diagrams": matrix([3, 1, 0, 4, 0, 5, 9]),
    "more diagrams": matrix(LENGTHS[:5]),
    "dtype": matrix(LENGTHS, dtype="float32"),
    "choice of columns": matrix(LENGTHS, LENGTHS),
    "another measure": tda.pairwise(lines(LENGTHS), Gap(essential=9)),
    "other labels": matrix(LENGTHS).assign_coords(sample=np.arange(14) + 1),
}


@pytest.mark.parametrize("difference", OTHER_JOBS)
def test_another_job_needs_overwrite(difference, tmp_path):
    tda.save(matrix(LENGTHS[:6]), tmp_path)
    with pytest.raises(tda.StaleError, match=f"{difference}.*overwrite=True"):
        tda.save(OTHER_JOBS[difference], tmp_path)
    assert_array_equal(tda.load(tmp_path), gaps(LENGTHS[:6]))
    assert_same(tda.save(OTHER_JOBS[difference], tmp_path, overwrite=True), OTHER_JOBS[difference])


def test_another_measure_is_named_with_the_way_to_keep_the_stored_one(tmp_path):
    stored = tda.save(tda.pairwise(lines([1, 2]), tda.BettiDistance(p=3)), tmp_path)
    with pytest.raises(tda.StaleError, match=r'"p": 3.* and not .*"p": 4.*Spec.from_dict'):
        tda.save(tda.pairwise(lines([1, 2, 3]), tda.BettiDistance(p=4)), tmp_path)
    again = tda.pairwise(lines([1, 2, 3]), tda.Spec.from_dict(stored.attrs["measure"]))
    assert tda.save(again, tmp_path).shape == (3, 3)


def test_a_replacement_resumes_too_and_leaves_the_old_matrix_readable(tmp_path):
    tda.save(matrix(range(5)), tmp_path)
    interrupt(matrix(LENGTHS), tmp_path, tiles=7, overwrite=True)
    assert_array_equal(tda.load(tmp_path), gaps(range(5)))
    with writing(Place.at(tmp_path)) as writer:
        draft = staged(writer, matrix(LENGTHS))
        draft.commit()
    assert draft.computed == 3
    assert_array_equal(tda.load(tmp_path), gaps(LENGTHS))


def test_a_matrix_too_large_for_the_disk_is_refused_before_any_work(
    tmp_path, monkeypatch, no_compute
):
    full = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with no_compute(), pytest.raises(tda.TooLargeError, match=r"1\.57 kB.*1 kB free"):
        tda.save(matrix(LENGTHS), tmp_path)


def test_the_estimate_counts_the_tiles_that_a_save_computes(tmp_path):
    measure = Gap(seconds=1e-4)
    with counted() as work:
        stored = tda.save(tda.pairwise(lines(range(1, 121)), measure), tmp_path)
    estimate = tda.estimate_matrix(measure, 120, mean_bars=1)
    assert estimate == (stored.nbytes, work["tiles"], pytest.approx(0.726, rel=0.01))


def test_workers_write_and_grow_a_matrix_on_s3(client, bucket, s3_server):
    options = {
        "endpoint_url": s3_server["AWS_ENDPOINT_URL"],
        "key": s3_server["AWS_ACCESS_KEY_ID"],
        "secret": s3_server["AWS_SECRET_ACCESS_KEY"],
    }
    with dask.config.set(scheduler=client):
        for length in (6, 14):
            diagrams = tda.Diagrams.from_list(lines(LENGTHS[:length])).chunk(sample=5)
            lazy = tda.pairwise(diagrams, Gap(), tile=4)
            stored = tda.save(lazy, bucket, storage_options=options)
            assert_array_equal(stored, gaps(LENGTHS[:length]))
