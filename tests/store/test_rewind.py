"""A store's tail can be redone, while readers keep the old contents until the commit."""

from itertools import count

import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.store.commit import writing
from tdaflow.store.place import Place
from tdaflow.store.rewind import rewind
from tdaflow.store.snapshot import Snapshot
from tdaflow.store.verbs import staged
from tests.faults import disk_fills_after
from tests.samples import assert_same, sensors, sublevel


def versions(described=False):
    """Results of 31 and 26 windows, of which the first 23 agree. The old tail has missing ones."""
    old = sensors(40)
    old[35, 0] = float("nan")
    new = old[:35].copy()
    new[32:] = 7
    pair = [sublevel(series).compute().chunk(time=10, sensor=2) for series in (old, new)]
    return [tda.describe(d, {"total": tda.TotalPersistence()}) for d in pair] if described else pair


def redo(url, result):
    with writing(Place.at(url)) as writer:
        kept = rewind(writer, 23)
        staged(writer, result.isel(time=slice(kept, None)), append=True).commit()
    return kept


@pytest.mark.parametrize(("described", "kept"), [(False, 20), (True, 23)])
def test_a_redone_tail_equals_one_write(folder, described, kept):
    old, new = versions(described)
    reader = tda.save(old, folder)
    assert redo(folder, new) == kept
    assert_same(reader, old)
    with writing(Place.at(folder)) as writer:
        writer.sweep()
    assert_same(tda.load(folder), new)
    assert tda.verify(folder) == {}
    if described:
        assert_same(xr.open_zarr(folder, consolidated=False), new)
    else:
        record, bars = Snapshot.open(Place.at(folder)).record, new.to_bars()
        assert (record["bars"], record["missing"]) == (len(bars.points), bars.missing.sum())


def test_a_failure_at_any_write_leaves_the_old_tail(tmp_path):
    old, new = versions(described=True)
    tda.save(old, tmp_path)
    for writes in count():
        try:
            with disk_fills_after(writes):
                redo(tmp_path, new)
            break
        except tda.StoreError:
            assert_same(tda.load(tmp_path), old)
    assert_same(tda.load(tmp_path), new)
    assert writes > 8


def test_less_than_a_block_is_not_kept(tmp_path):
    tda.save(versions()[0], tmp_path)
    with writing(Place.at(tmp_path)) as writer:
        assert rewind(writer, 9) == 0
        assert writer.extend().base.length == 31
