import threading
import warnings

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import tdaflow as tda
from tdaflow.lazy import cells

TOTAL, BETTI, EULER = tda.TotalPersistence(), tda.BettiCurve(4, (0, 3)), tda.EulerCurve(4, (0, 3))
SAMPLES = [
    [[(0, 1), (0, 3)], [(1, 2)], [(2, 3)]],
    [[(0, 2)], [], []],
    [[(0, 2)], None, [(0, 4)]],
    None,
]


@pytest.fixture
def diagrams():
    return tda.Diagrams.from_list(SAMPLES, coords={"label": list("abab")}).chunk(sample=2)


def test_each_descriptor_chooses_its_homology(diagrams):
    specs = {"ends": TOTAL.replace(homology=(0, 2)), "loops": TOTAL.replace(homology=1)}
    features = tda.describe(diagrams, specs).compute()
    assert_array_equal(features["ends"][:2], [[4, np.nan, 1], [2, np.nan, 0]])
    assert_array_equal(features["loops"][:2], [[np.nan, 1, np.nan], [np.nan, 0, np.nan]])
    assert_array_equal(tda.describe(diagrams, specs["ends"])["homology"], [0, 2])
    assert_array_equal(specs["ends"](SAMPLES), features["ends"].sel(homology=[0, 2]))
    assert_array_equal(specs["loops"](diagrams), [1, 0, np.nan, np.nan])


def test_several_descriptors_unpack_each_block_once(diagrams, monkeypatch):
    unpacked, unpack = [], cells.unpack
    monkeypatch.setattr(cells, "unpack", lambda *args: unpacked.append(1) or unpack(*args))
    large = tda.Landscape(span=(0, 3), homology=2)
    specs = {"a": TOTAL, "b": BETTI.replace(homology=1), "c": EULER, "d": large}
    tda.describe(diagrams[::-1], specs).compute()
    assert len(unpacked) == 2


def test_euler_curves_join_homology_and_keep_the_other_labels(diagrams):
    curves = tda.describe(diagrams, EULER)
    assert curves.dims == ("sample", "filtration")
    assert_array_equal(curves["label"], list("abab"))
    assert_array_equal(curves, [[2, 0, 2, 0], [1, 1, 0, 0], [np.nan] * 4, [np.nan] * 4])
    assert_array_equal(tda.describe(diagrams, EULER.replace(homology=(0, 2)))[2], [2, 2, 1, 1])
    assert_array_equal(tda.describe(diagrams.sel(homology=1), EULER)[0], [0, -1, 0, 0])
    assert_array_equal(tda.describe(diagrams.isel(sample=0), EULER), [2, 0, 2, 0])


def test_stacked_homology_can_be_chosen_but_not_joined(diagrams):
    stacked = diagrams.stack(each=("sample", "homology"))
    assert_array_equal(tda.describe(stacked, TOTAL.replace(homology=2)), [1, 0, 4, np.nan])
    for spec in (EULER, {"a": TOTAL, "b": TOTAL.replace(homology=1)}):
        with pytest.raises(tda.InputError, match="before stacking"):
            tda.describe(stacked, spec)


def test_axes_are_shared_only_where_their_labels_agree(diagrams):
    features = tda.describe(diagrams, {"a": BETTI, "b": EULER})
    assert features["a"].dims[-1] == features["b"].dims[-1] == "filtration"
    features = tda.describe(diagrams, {"a": BETTI, "b": BETTI.replace(resolution=7)})
    assert (features.sizes["a_filtration"], features.sizes["b_filtration"]) == (4, 7)


def test_only_the_root_of_a_connected_filtration_is_dropped_unasked():
    series = xr.DataArray([[0.0, 2, 1, 3]], dims=("sensor", "time"))
    diagrams = tda.persistence(series, tda.Sublevel())
    features = tda.describe(diagrams, {"total": TOTAL, "betti": BETTI}).squeeze()
    assert features["total"] == 1
    assert_array_equal(features["betti"], [1, 2, 1, 1])


def test_descriptors_with_every_kind_of_label_can_be_stored(diagrams, tmp_path):
    specs = {"s": tda.Statistics(homology=0), "c": tda.ComplexPolynomial(2), "e": EULER}
    features = tda.describe(diagrams, specs)
    xr.testing.assert_equal(tda.save(features, tmp_path / "f.zarr").compute(), features.compute())


def test_large_results_come_in_small_blocks():
    image = tda.PersistenceImage(1, 1000, (0, 1), (0, 1))
    values = tda.describe([[[(0, 1)], []]] * 100, {"image": image, "euler": EULER})["image"].data
    assert np.prod(values.chunksize) * 8 <= 2**25
    assert_allclose(values[99, 0], image([[(0, 1)]])[0])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (tda.Landscape(), "Landscape has no span"),
        (TOTAL.replace(homology=3), r"have \[0, 1, 2\]"),
        ({}, "no descriptor"),
        ({"label": TOTAL}, "name of a coordinate"),
        (tda.Sublevel(), "not a descriptor"),
    ],
)
def test_mistakes_are_explained_before_any_work(diagrams, spec, message, no_compute):
    with no_compute(), pytest.raises(tda.TdaflowError, match=message):
        tda.describe(diagrams, spec)


def test_a_worker_tells_the_user_of_data_out_of_range(client):
    spec, told = tda.fit(tda.BettiCurve(), [[(0, 1)]]), threading.Event()
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda _, kind, *rest: kind is tda.DataWarning and told.set()
        assert not tda.describe([[(5, 9)]], spec).values.any()
        assert told.wait(30)


def test_a_descriptor_cannot_be_named_as_a_dimension_without_labels(diagrams):
    with pytest.raises(tda.SpecError, match="name of a coordinate"):
        tda.describe(diagrams.drop_vars("sample"), {"sample": TOTAL})


def test_a_result_names_its_spec_in_a_form_that_verbs_take(diagrams):
    curves = tda.describe(diagrams, BETTI)
    xr.testing.assert_identical(tda.describe(diagrams, curves.attrs["descriptor"]), curves)
