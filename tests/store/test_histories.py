"""Any sequence of changes, each of which may be killed, leaves the old contents or the new."""

import os
from contextlib import suppress
from itertools import count
from unittest.mock import patch

import dask
import numpy as np
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.store import diagrams, variables
from tdaflow.store.commit import writing
from tdaflow.store.fence import Fence
from tdaflow.store.place import Place
from tdaflow.store.rewind import rewind
from tdaflow.store.verbs import staged
from tests.lazy.pairs.toys import Gap, gaps, lines

ROUNDS = 6 * int(os.environ.get("TDAFLOW_KILLS", 3))


class Array:
    @staticmethod
    def of(numbers):
        return xr.DataArray(np.outer(numbers, [1, 2]), dims=("sample", "x")).chunk(sample=2)

    @staticmethod
    def holds(stored, numbers):
        return np.array_equal(stored.values, np.outer(numbers, [1, 2]))


class Diagrams:
    @staticmethod
    def bars(numbers):
        return [[[0, n]] * (n % 7) if n % 5 else None for n in numbers]

    @classmethod
    def of(cls, numbers):
        return tda.Diagrams.from_list(cls.bars(numbers)).chunk(sample=2)

    @classmethod
    def holds(cls, stored, numbers):
        return [None if d is None else d.tolist() for d in stored.to_list()] == cls.bars(numbers)


class Matrix:
    @staticmethod
    def of(numbers):
        return tda.pairwise(lines(numbers), Gap(), tile=3)

    @staticmethod
    def holds(stored, numbers):
        return np.array_equal(stored.values, gaps(numbers))


def killed_after(checks):
    """Every write, link and delete checks the fence first, so this can stop any of them."""
    counter, check = count(), Fence.check

    def doomed(fence):
        if next(counter) >= checks:
            raise KeyboardInterrupt
        check(fence)

    return patch.object(Fence, "check", doomed)


@pytest.mark.parametrize("kind", [Array, Diagrams, Matrix])
def test_a_killed_change_leaves_old_or_new_and_misleads_no_reader(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(variables, "_CHUNK", 6)
    monkeypatch.setattr(diagrams, "_CHUNK_BARS", 8)
    monkeypatch.setattr(diagrams, "_SMALL_BLOCK", 300)
    dice, old, readers = np.random.default_rng(0), [1, 2, 3], []
    with dask.config.set(scheduler="synchronous"):
        tda.save(kind.of(old), tmp_path)
        for _ in range(ROUNDS):
            readers = [*readers[-2:], (tda.load(tmp_path), old)]
            added, new = dice.integers(1, 99, dice.integers(1, 4)).tolist(), old
            kept = int(dice.choice([0, len(old), len(old), dice.integers(len(old))]))
            with (
                suppress(KeyboardInterrupt),
                killed_after(dice.integers(45)),
                writing(Place.at(tmp_path)) as writer,
            ):
                kept = kept if kept == len(old) else rewind(writer, kept)
                new = old[:kept] + added
                staged(writer, kind.of(new if kind is Matrix else added), kept > 0).commit()
                if dice.random() < 0.5:
                    writer.sweep()
            old = new if kind.holds(stored := tda.load(tmp_path), new) else old
            assert kind.holds(stored, old)
            assert tda.verify(tmp_path) == {}
            if kind is not Diagrams:
                assert kind.holds(*xr.open_zarr(tmp_path).data_vars.values(), old)
            for reader, numbers in readers:
                with suppress(tda.StoreError):
                    assert kind.holds(reader, numbers)
