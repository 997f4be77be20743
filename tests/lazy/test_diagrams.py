"""Diagrams behave like a labelled array of ragged entries."""

import pickle

import dask
import numpy as np
import pytest
import xarray as xr
from dask.sizeof import sizeof
from dask.tokenize import tokenize
from sklearn.model_selection import train_test_split

import tdaflow as tda
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.cells import pack
from tests.samples import assert_same, sensors, sublevel
from tests.strategies import assert_same_diagrams

SELECTIONS = {
    "label": lambda d: d.sel(sensor="b", time=slice("2026-01-01T15", None)),
    "shuffle": lambda d: d.isel(time=[9, 2, 2, 17], sensor=[2, 0]),
    "mask": lambda d: d.isel(time=np.arange(21) % 4 == 0),
    "single": lambda d: d.isel(time=1, sensor=0, homology=0),
    "stack": lambda d: d.stack(window=("sensor", "time")),
    "transpose": lambda d: d.transpose(),
    "squeeze": lambda d: d.squeeze(),
    "rename": lambda d: d.rename(sensor="site"),
    "chunk": lambda d: d.chunk(time=5),
    "nothing": lambda d: d.isel(sensor=[]),
    "index": lambda d: d[3:9, [1]],
}


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("select", SELECTIONS.values(), ids=SELECTIONS)
def test_selections_are_lazy_and_pick_what_xarray_picks(select, in_memory, no_compute):
    diagrams = sublevel(sensors(30)).chunk(time=8, sensor=2)
    diagrams = diagrams.compute() if in_memory else diagrams
    numbers = xr.DataArray(np.arange(63).reshape(21, 3, 1), diagrams.coords, diagrams.dims)
    with no_compute():
        selected = select(diagrams)
        assert in_memory or "lazy" in repr(selected)
    everything = sublevel(sensors(30)).to_list()
    assert selected.dims == select(numbers).dims
    assert_same_diagrams(selected.to_list(), [everything[i] for i in select(numbers).values.flat])


def test_concat_joins_lazy_and_computed_parts_and_refuses_other_labels(no_compute):
    whole = sublevel(sensors(30))
    head = whole[:5].compute()
    with no_compute():
        joined = tda.concat([head, whole[5:]], "time")
    assert_same(joined, whole)
    assert_same(tda.concat([whole[:, :1].compute(), whole[:, 1:].compute()], "sensor"), whole)
    with pytest.raises(tda.InputError, match="must agree"):
        tda.concat([whole[:5, :2], whole[5:, 1:]], "time")


def test_empty_missing_and_trailing_zeros_survive():
    arrays = [np.array([[-1.0, 0.0]]), np.empty((0, 2)), None]
    diagrams = tda.Diagrams.from_list(arrays).chunk(sample=1)
    assert_same_diagrams([diagrams[i].compute().to_list()[0] for i in range(3)], arrays)


def test_nested_lists_become_a_homology_dimension_and_a_frame():
    nested = [[[(0, 1), (0, np.inf)], []], [[(0, 2)], [(3, 4)]]]
    frame = tda.Diagrams.from_list(nested, coords={"label": ["x", "y"]}).to_frame()
    assert frame.to_dict("list") == {
        "sample": [0, 0, 1, 1],
        "homology": [0, 0, 0, 1],
        "label": ["x", "x", "y", "y"],
        "birth": [0, 0, 0, 3],
        "death": [1, np.inf, 2, 4],
    }


@pytest.mark.parametrize(
    "arrays", [[[(0, np.nan)]], [[(np.inf, np.inf)]], [[0, 1]], [[(0, 1, 2)]], [["text"]]]
)
def test_what_is_no_diagram_is_refused(arrays):
    with pytest.raises(tda.InputError, match="Diagram 0"):
        tda.Diagrams.from_list(arrays)


def test_scikit_learn_splits_them_and_dask_and_pickle_take_them():
    diagrams = tda.Diagrams.from_list([[(0, i + 1)] for i in range(8)]).chunk(sample=3)
    train, _, positions, _ = train_test_split(diagrams, np.arange(8), random_state=0)
    assert [d[0, 1] - 1 for d in train.to_list()] == positions.tolist()
    assert_same(dask.compute(diagrams)[0], diagrams)
    assert_same(pickle.loads(pickle.dumps(diagrams.persist())), diagrams)


@pytest.mark.parametrize("scheduler", ["synchronous", "threads", "processes"])
def test_every_scheduler_gives_the_same(scheduler):
    diagrams = sublevel(sensors(30).chunk(time=7)).chunk(time=8, sensor=2)
    assert_same(diagrams.compute(scheduler=scheduler, num_workers=1), sublevel(sensors(30)))


def test_a_cluster_computes_and_keeps_them(client):
    expected = sublevel(sensors(30)).compute(scheduler="synchronous")
    diagrams = expected.chunk(time=8, sensor=2)
    assert_same(client.compute(diagrams).result(), expected)
    assert_same(diagrams.persist().compute(), expected)
    assert_same(dask.compute(diagrams.persist()[3:])[0], expected[3:])


def test_a_bad_selection_is_caught_as_xarrays_is():
    diagrams = tda.Diagrams.from_list([[(0, 1)], None])
    assert len(list(diagrams)) == 2
    with pytest.raises(KeyError):
        diagrams.sel(sample=7)


def test_tokens_tell_diagrams_and_their_labels_apart():
    one, same, other = (tda.Diagrams.from_list([[(0, death)]]) for death in (1, 1, 2))
    assert tokenize(one) == tokenize(same)
    assert len({tokenize(d) for d in (one, other, one.assign_coords(homology=1), one.chunk())}) == 4


@pytest.mark.parametrize(
    "wrap", [lambda x: [x], lambda x: tda.windows(x, 4), lambda x: xr.DataArray(x, dims="time")]
)
def test_changing_what_went_in_or_came_out_changes_no_diagram(wrap):
    values = np.array([0.0, 2, 1, 3])
    lazy = tda.persistence(wrap(values), tda.Sublevel())
    values[:] = 9
    computed = lazy.compute()
    computed.to_list()[0][:] = 7
    assert_same_diagrams(computed.to_list(), [np.array([[0, np.inf], [1, 2]])])


def test_dask_knows_the_true_weight_of_a_block():
    block = Block(tda.Bars.from_list([np.ones((1000, 2))] * 10), (10,))
    assert min(sizeof(block), sizeof(pack(block))) > 160_000


def test_whole_series_in_a_dataarray_are_items():
    series = sensors(12).transpose()
    diagrams = tda.persistence(series.chunk(sensor=2, time=5), tda.Sublevel())
    assert diagrams["sensor"].values.tolist() == ["a", "b", "c"]
    assert_same_diagrams(diagrams.to_list(), [d[0] for d in tda.Sublevel()(series.values)])


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda: tda.persistence(np.ones((20, 2)), tda.Rips()), r"\[array\]"),
        (lambda: tda.Cubical()(np.ones((5, 5))), r"\[array\]"),
        (lambda: tda.Bottleneck()(tda.persistence([np.eye(3)], tda.Rips())), r"sel\(homology"),
        (lambda: tda.fit(tda.BettiCurve(), sublevel(sensors(30))[:0]), "selection"),
        (lambda: tda.fit(tda.ScaleSpaceKernel(), [None]), "selection"),
        (lambda: tda.Diagrams.from_list([[(0, (1.0, 2.0))]]), "Pass a list"),
        (lambda: tda.Diagrams.from_list([[]], coords={"c": [1, 2]}), "one label for each"),
        (lambda: tda.Diagrams.from_list([[]], coords={"sample": [1, 2]}), "one label for each"),
        (lambda: tda.Diagrams.from_list([[[(0, 1)], []]], homology=1), "dimension of each"),
        (lambda: tda.Diagrams.from_list([[]], homology="H1"), "no dimension"),
        (lambda: tda.Diagrams.from_list([[]], coords={"birth": [1]}).to_frame(), "Rename"),
        (lambda: sublevel(sensors(30)).stack(z=["time", "site"]), "stack cannot take.*site"),
        (lambda: sublevel(sensors(30)).sel(homology=1), "sel cannot take"),
        (lambda: sublevel(sensors(30)).chunk(time="many"), "chunk cannot take"),
        (lambda: tda.concat([sensors(3)]), "xarray.concat"),
    ],
)
def test_a_likely_slip_gets_its_cure(call, cure):
    with pytest.raises(tda.InputError, match=cure):
        call()
