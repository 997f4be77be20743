"""A store is whole or absent, has one writer, and never turns damage into values."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import tdaflow as tda
from tdaflow.store import lock
from tdaflow.store.commit import writing
from tdaflow.store.fence import Fence
from tdaflow.store.place import Place
from tdaflow.store.regions import Piece, whole
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.verbs import staged
from tests.faults import disk_fills_after
from tests.samples import assert_same, sensors, sublevel
from tests.servers import meddled_with, running


def test_a_failure_at_any_write_leaves_nothing_that_opens(tmp_path):
    diagrams = sublevel(sensors(30)).chunk(time=12)
    for writes in count():
        try:
            with disk_fills_after(writes):
                tda.save(diagrams, tmp_path)
            break
        except tda.StoreError as error:
            assert "No space left" in str(error)  # noqa: PT017
        with pytest.raises(tda.StoreError, match="unfinished"):
            tda.load(tmp_path)
        with pytest.raises(FileNotFoundError):
            xr.open_zarr(tmp_path)
    assert writes > 15
    assert_same(tda.load(tmp_path), diagrams)


def test_a_failure_at_any_write_of_a_replacement_leaves_old_or_new(folder):
    old, new = (sensors(n, seed=n).to_dataset(name="x") for n in (20, 30))
    tda.save(old, folder)
    for writes in count():
        try:
            with disk_fills_after(writes) as tried:
                tda.save(new.chunk(time=9), folder, overwrite=True)
            break
        except tda.StoreError:
            expected = new if "zarr.json" in tried[:writes] else old
        assert_same(tda.load(folder), expected)
        assert_same(xr.open_zarr(folder), expected)
    assert_same(xr.open_zarr(folder), new)
    assert len((Place.at(folder) / "x").names()) == 2  # Its metadata, and one chunk.


def test_save_replaces_nothing_unless_told_to(tmp_path):
    ours, theirs, papers = (tmp_path / name for name in ("ours", "theirs", "papers"))
    old, new = sensors(5).to_dataset(name="x"), sensors(6).to_dataset(name="y")
    tda.save(old, ours)
    old.drop_vars("sensor").to_zarr(theirs, consolidated=False)
    papers.mkdir()
    (papers / "thesis.txt").write_text("years of work")
    for store in (ours, theirs):
        with pytest.raises(tda.StoreError, match="overwrite=True"):
            tda.save(new, store)
        assert xr.open_zarr(store, consolidated=False)["x"].shape == (5, 3)
        assert_same(tda.save(new, store, overwrite=True), new)
        assert not (store / "x").exists()
    for path in (papers, papers / "thesis.txt"):
        with pytest.raises(tda.StoreError, match="not a store"):
            tda.save(new, path, overwrite=True)
    assert [path.read_text() for path in papers.iterdir()] == ["years of work"]


def test_a_store_can_be_replaced_by_a_part_of_itself(tmp_path):
    diagrams = sublevel(sensors(30))
    part = tda.save(diagrams, tmp_path).isel(time=slice(5, None))
    assert_same(tda.save(part, tmp_path, overwrite=True), diagrams.isel(time=slice(5, None)))


def test_a_replacement_spares_what_users_put_beside_the_arrays(folder):
    tda.save(sensors(5).to_dataset(name="x"), folder)
    tda.save(sensors(6), f"{folder}/inner.zarr")
    place = Place.at(folder)
    keys = ["2026", "notes/thesis.txt", "plots/2026/a.png", "runs/1", "y/notes.txt"]
    for key in keys:
        place.put(key, b"years of work")
    zarr.create_array(f"{folder}/mask", data=np.arange(3))
    tda.save(sensors(1)[:0].to_dataset(name="x"), folder, overwrite=True)
    tda.save(sensors(7).to_dataset(name="y"), folder, overwrite=True)
    assert "x" not in place.names()
    assert set(map(place.get, keys)) == {b"years of work"}
    assert zarr.open_array(f"{folder}/mask")[:].tolist() == [0, 1, 2]
    assert_same(tda.load(f"{folder}/inner.zarr"), sensors(6))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.NC"])
def test_a_store_is_not_named_like_a_file(tmp_path, name):
    with pytest.raises(tda.InputError, match="Zarr folder"):
        tda.save(sensors(5), tmp_path / name)


def test_no_name_is_synced_after_one_that_depends_on_it(tmp_path, monkeypatch):
    """A power cut keeps the bytes of a synced file, and the names in a synced folder."""
    store, unsynced, synced, commits = tmp_path / "new" / "store", set(), set(), []
    calls = {name: getattr(os, name) for name in ("fsync", "replace", "mkdir", "remove")}

    def fsync(descriptor):
        calls["fsync"](descriptor)
        synced.add(inode := os.fstat(descriptor).st_ino)
        unsynced.discard(inode)

    def replace(source, target):
        synced.remove(Path(source).stat().st_ino)
        if Path(target) == store / "zarr.json":
            commits.append(unsynced - {(store / "_tdaflow").stat().st_ino})
        calls["replace"](source, target)
        unsynced.add(Path(target).parent.stat().st_ino)

    def mkdir(path, *mode):
        calls["mkdir"](path, *mode)
        unsynced.add(Path(path).parent.stat().st_ino)

    def remove(path):
        assert store.stat().st_ino not in unsynced
        calls["remove"](path)

    for call in (fsync, replace, mkdir, remove):
        monkeypatch.setattr(os, call.__name__, call)
    with dask.config.set(scheduler="synchronous"):
        for length in (20, 30):
            tda.save(sensors(length).chunk(), store, overwrite=True)
            assert store.stat().st_ino not in unsynced
    assert commits == [set(), set()]


def append(url, result):
    with writing(Place.at(url)) as writer:
        staged(writer, result, append=True).commit()


def test_a_task_that_outlives_its_commit_cannot_undo_the_next(tmp_path):
    series = sensors(9)
    with writing(Place.at(tmp_path)) as writer:
        draft = staged(writer, series[:5])
        twin = draft.array("values")
        draft.commit()
        staged(writer, series[5:], append=True).commit()
        with pytest.raises(tda.LockedError):
            twin.write(whole((5, 3)), [Piece(whole((5, 3)), series.values[:5])])
    assert_same(tda.load(tmp_path), series)


def late_write(url, series, monkeypatch):
    """A cancelled run's task passes its check, and writes only after the next run's append."""
    check = Fence.check
    tda.save(series[:5], url)
    with writing(Place.at(url)) as cancelled:
        late = cancelled.extend().array("values")

    def stalling(fence):
        check(fence)
        monkeypatch.undo()
        append(url, series[5:])

    monkeypatch.setattr(Fence, "check", stalling)
    return lambda: late.write(whole((6, 3)), [Piece(whole((6, 3)), series.values[:6])])


def test_a_task_that_stalls_after_its_check_cannot_undo_the_next_run(folder, monkeypatch):
    write = late_write(folder, series := sensors(9), monkeypatch)
    with pytest.raises(tda.LockedError):
        write()
    assert_same(tda.load(folder), series)


def test_a_late_write_that_cannot_be_stopped_is_reported(monkeypatch):
    write = late_write(f"memory://{uuid4()}", sensors(9), monkeypatch)
    with pytest.raises(tda.StoreError, match="may have lost values"):
        write()


def test_a_commit_that_stalls_on_its_way_cannot_publish_the_next_runs_chunks(
    s3_server, bucket, monkeypatch
):
    series, url = sensors(9), f"{bucket}/store"
    tda.save(series[:5], url)

    def overtaken(method, path, send):
        if method == "PUT" and path.endswith("/store/zarr.json"):
            monkeypatch.setattr(lock, "LEASE_SECONDS", -1)
            with writing(Place.at(url)) as killed:
                staged(killed, series[5:6], append=True)
        return send()

    with meddled_with(s3_server, overtaken) as options, suppress(tda.LockedError):
        append(Place.at(url, options), series[5:])
    assert_same(tda.load(url), series[:5])


@pytest.mark.parametrize("appends", [False, True])
def test_a_killed_commit_leaves_no_array_describing_other_chunks(tmp_path, appends):
    series = sensors(9).rename("x")
    tda.save(series[:5], tmp_path)
    with writing(Place.at(tmp_path)) as writer:
        draft = staged(writer, series.assign_coords(sensor=list("xyz")))
        with (
            patch.object(Snapshot, "root", side_effect=KeyboardInterrupt),
            suppress(KeyboardInterrupt),
        ):
            draft.commit()
    if appends:
        append(tmp_path, series[5:])
    else:
        with writing(Place.at(tmp_path)) as writer:
            writer.sweep()
    assert_same(xr.open_zarr(tmp_path, consolidated=False)["x"], series[: 9 if appends else 5])


def test_a_killed_append_leaves_no_trace_in_the_next(tmp_path):
    def sample(number, bars):
        return tda.Diagrams.from_list([[(0, 1)] * bars]).assign_coords(sample=[number])

    tda.save(sample(0, 3), tmp_path)
    with writing(Place.at(tmp_path)) as writer:
        staged(writer, sample(1, 140_000), append=True)
    append(tmp_path, sample(1, 4))
    assert xr.open_zarr(tmp_path)["block_size"].sum() == 7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.assign_coords(shift=1), "stored entries .* have 'shift'"),
        (lambda new: new.assign_coords(crew=new["shift"]), "new entries .* have 'crew'"),
        (lambda new: new.assign_coords(shift=new["shift"].astype(str)), "finer type"),
        (lambda new: new.assign_coords(shift=new["shift"] / 2), "finer type"),
        (lambda new: new[:, :2], "sizes"),
    ],
)
def test_an_append_that_does_not_fit_is_refused(tmp_path, change, message):
    series = sensors(9).assign_coords(shift=("time", np.arange(9)))
    tda.save(series[:5], tmp_path)
    with pytest.raises(tda.StoreError, match=message):
        append(tmp_path, change(series[5:]))
    assert_same(tda.load(tmp_path), series[:5])


def test_an_append_keeps_the_labels_that_do_not_grow(tmp_path):
    series = sensors(9).assign_coords(site="north")
    tda.save(series[:5], tmp_path)
    append(tmp_path, series[5:].drop_vars("site").assign_coords(run=2))
    assert_same(tda.load(tmp_path), series)


@pytest.mark.parametrize("replacements", [1, 2])
def test_a_reader_of_replaced_contents_gets_an_error_not_other_values(tmp_path, replacements):
    opened = tda.save(sensors(9), tmp_path)
    for seed in range(replacements):
        tda.save(sensors(9, seed + 1), tmp_path, overwrite=True)
    with pytest.raises(tda.StoreError, match="was replaced"):
        opened.compute()


@pytest.mark.parametrize("array", ["points", "bar_count", "time"])
@pytest.mark.parametrize("harm", ["missing", "damaged"])
def test_a_bad_chunk_is_found_and_is_an_error_to_read(tmp_path, array, harm):
    tda.save(sublevel(sensors(30)), tmp_path)
    (chunk,) = (tmp_path / array).glob("c.*")
    chunk.unlink() if harm == "missing" else chunk.write_bytes(chunk.read_bytes()[:-9] + b"9" * 9)
    assert tda.verify(tmp_path) == {f"{array}/{chunk.name}": harm}
    with pytest.raises(tda.StoreError, match=f"{chunk.name} .* is {harm}"):
        tda.load(tmp_path).compute()


def test_an_append_never_papers_over_a_lost_chunk(tmp_path):
    series = sensors(9)
    tda.save(series[:5], tmp_path)
    (tmp_path / "values" / "c.0.0").unlink()
    with writing(Place.at(tmp_path)) as writer, pytest.raises(tda.StoreError, match="missing"):
        staged(writer, series[5:], append=True)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    tda.save(sensors(5), tmp_path)
    root = json.loads((tmp_path / "zarr.json").read_text())
    root["attributes"]["tdaflow"] = json.dumps({"format": 2})
    (tmp_path / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(tda.StoreError, match="Upgrade"):
        tda.load(tmp_path)


@pytest.mark.parametrize("name", ["../escape", "a/b", "zarr.json", "_tdaflow", "TIME", "*"])
def test_a_name_cannot_reach_outside_its_array(tmp_path, name):
    with pytest.raises(tda.StoreError, match="Rename"):
        tda.save(sensors(5).to_dataset(name=name), tmp_path / "store")
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_of_many_rivals_one_gets_the_lock(folder):
    locks = [lock.lock_in(Place.at(folder)) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        taken = list(pool.map(lambda each: each.take(), locks))
    assert sum(taken) == 1
    locks[taken.index(True)].release()
    assert locks[taken.index(False)].take()
    locks[taken.index(False)].release()


def test_the_lock_of_a_killed_process_frees_itself(folder):
    holder = (
        "import sys; from tdaflow.store.commit import Place, writing\n"
        "with writing(Place.at(sys.argv[1])): print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running([sys.executable, "-c", holder, folder], **pipes) as process:
        process.stdout.readline()
        with pytest.raises(tda.LockedError):
            tda.save(sensors(5), folder)
    assert_same(tda.save(sensors(5), folder), sensors(5))


def test_a_writer_whose_lease_ran_out_is_shut_out(bucket, monkeypatch):
    with writing(Place.at(bucket)) as stalled:
        draft = staged(stalled, sensors(5))
        monkeypatch.setattr(lock, "LEASE_SECONDS", -1)
        tda.save(sensors(6), bucket)
        with pytest.raises(tda.LockedError, match="taken over"):
            draft.commit()
    assert_same(tda.load(bucket), sensors(6))


def test_a_writer_whose_lease_ran_out_deletes_nothing(bucket, monkeypatch):
    tda.save(sensors(5), bucket)
    with writing(Place.at(bucket)) as stalled:
        monkeypatch.setattr(lock, "LEASE_SECONDS", -1)
        longer = sensors(5).reindex(time=pd.date_range("2026", periods=30_000, freq="h"))
        append(bucket, longer[5:])
        with pytest.raises(tda.LockedError, match="taken over"):
            stalled.sweep()
    assert_same(tda.load(bucket), longer)


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_lease_does_not_depend_on_the_holders_clock(bucket, skew):
    holder, rival = (lock.lock_in(Place.at(bucket)) for _ in range(2))
    skewed = patch("time.time", lambda now=time.time: now() + skew)
    with skewed:
        assert holder.take()
    assert not rival.take()
    with skewed:
        holder.release()
    assert rival.take()
    rival.release()


def test_workers_that_cannot_see_the_store_fail_the_write(client):
    with pytest.raises(tda.StoreError, match="Every worker must reach"):
        tda.save(sensors(9).chunk(), "memory://only-in-this-process")


def test_a_cluster_writes_what_threads_do(client, tmp_path):
    diagrams = sublevel(sensors(200).chunk(time=31)).chunk(time=50)
    assert_same(tda.save(diagrams, tmp_path), diagrams.compute(scheduler="threads"))
