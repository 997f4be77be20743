import io
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import tdaflow as tda
from tests.samples import sensors, sublevel

SPECS = {
    "total": tda.TotalPersistence(),
    "betti": tda.BettiCurve(resolution=8, span=(-3, 3)),
    "landscape": tda.Landscape(layers=2, resolution=8, span=(-3, 3)),
    "image": tda.PersistenceImage(0.5, (4, 6), (-3, 3), (0, 5)),
    "stats": tda.Statistics(quantiles=[]),
}
BROKEN_MATH = r"_cost $\nope{$"


@pytest.fixture(scope="module")
def results():
    signal = sensors(300)
    diagrams = sublevel(signal).compute()
    features = tda.describe(diagrams, SPECS).compute()
    lists = [bars[bars[:, 1] < np.inf] for bars in diagrams[:40, 0].to_list()]
    graphs = tda.Diagrams.from_list(lists, coords={"label": ["x", "y"] * 20})
    described = tda.describe(graphs, SPECS).compute()
    return {
        "signal": signal,
        "windows": diagrams,
        "features": features,
        "scores": tda.monitor(features, 100).compute(),
        "graphs": graphs,
        "described": described,
        "band": tda.confidence_band(described["betti"], "label").compute(),
        "test": tda.permutation_test(described["betti"], "label").compute(),
        "matrix": xr.DataArray(np.eye(3), dims=("sample", "sample_other")),
        "pca": xr.Dataset(
            {"eigenvalue": ("component", [2, 1]), "embedding": (("graph", "component"), np.eye(2))}
        ),
    }


def drawn(figure):
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    return figure


@pytest.mark.parametrize(
    ("name", "options", "labels"),
    [
        ("windows", {}, ("time", "filtration")),
        ("windows", {"kind": "barcode"}, ("filtration", "")),
        ("graphs", {}, ("birth", "death")),
        ("features", {"variable": "total"}, ("time", "total")),
        ("features", {"variable": "stats"}, ("time", "statistic")),
        ("features", {"kind": "image"}, ("birth", "lifetime")),
        ("features", {"kind": "landscape"}, ("filtration", "landscape")),
        ("scores", {}, ("time", "score")),
        ("described", {}, ("filtration", "betti")),
        ("described", {"variable": "total"}, ("total", "count")),
        ("band", {}, ("filtration", "mean")),
        ("test", {}, ("filtration", "difference")),
        ("matrix", {}, ("sample_other", "sample")),
        ("pca", {}, ("component 0", "component 1")),
    ],
)
def test_a_stored_result_gets_the_plot_that_suits_it(results, tmp_path, name, options, labels):
    last = drawn(tda.plot(tda.save(results[name], tmp_path), **options)).axes[-1]
    assert (last.get_xlabel(), last.get_ylabel()) == labels


def test_a_diagram_shows_repeats_and_infinite_bars():
    diagrams = tda.Diagrams.from_list([[[(0, 1)] * 3 + [(0, np.inf)], [(2, 4), (3, 2)]]], [0, 1])
    (ax,) = tda.plot_diagram(diagrams).axes
    finite, infinite, loops, _ = (each.get_offsets().tolist() for each in ax.collections)
    assert (finite, loops) == ([[0, 1]], [[2, 4], [3, 2]])
    assert 4 < infinite[0][1] < ax.get_ylim()[1]
    assert [each.get_text() for each in ax.texts] == ["∞", "×3"]


def test_a_barcode_repeats_bars_and_marks_infinite_ones():
    bars, arrows = tda.plot_barcode([[(1, 2), (1, 2), (0, np.inf)]]).axes[0].collections
    ends = [segment[:, 0].tolist() for segment in bars.get_segments()]
    assert ends == [[0, arrows.get_offsets()[0, 0]], [1, 2], [1, 2]]


@pytest.mark.parametrize("diagram", [[], None, [(1, np.inf)]])
@pytest.mark.parametrize("kind", ["diagram", "barcode", "heatmap"])
def test_degenerate_diagrams_are_drawn(diagram, kind):
    (ax,) = drawn(tda.plot([diagram, diagram], kind)).axes
    assert np.isfinite(ax.get_xlim()).all()


def test_pictures_hold_the_values(results):
    described = results["described"]
    (mesh,) = tda.plot_image(described["image"]).axes[0].collections
    np.testing.assert_allclose(mesh.get_array(), described["image"].mean("sample").T)
    betti = results["features"]["betti"].sel(sensor="b", homology=0)
    (mesh,) = tda.plot_heatmap(betti).axes[0].collections
    np.testing.assert_array_equal(mesh.get_array().filled(np.nan), betti.T)
    ax = Figure().subplots()
    assert tda.plot_curves(described["betti"], "label", ax) is ax.figure
    np.testing.assert_allclose(ax.lines[1].get_ydata(), described["betti"][1::2].mean("sample"))
    band = ax.collections[1].get_paths()[0].vertices[:, 1]
    assert band.max() == results["band"]["upper"].sel(label="y").max()


def test_huge_inputs_are_thinned_but_keep_their_spikes():
    values = da.zeros(3_000_000, chunks=700_001)
    values[1_234_567] = 9
    (line,) = tda.plot(xr.DataArray(values, dims="time")).axes[0].lines
    assert len(line.get_ydata()) <= 3000
    assert line.get_ydata().max() == 9
    bars = np.column_stack([np.zeros(50_000), np.arange(1.0, 50_001)])
    points = tda.plot_diagram(bars).axes[0].collections[0].get_offsets()
    assert (len(points), points[:, 1].min()) == (5000, 45_001)
    matrix = xr.DataArray(da.ones((20_000, 20_000), chunks=2000), dims=("a", "a_other"))
    assert tda.plot(matrix).axes[0].collections[0].get_array().shape == (500, 500)


def test_many_series_share_one_track_that_shows_every_alert():
    field = xr.DataArray(np.random.default_rng(0).random((200, 3, 4)), dims=("time", "y", "x"))
    field[150, 2, 3] = 50
    (ax,) = tda.plot(tda.monitor(field, 100, 1e-6)).axes
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [150]


def test_users_text_is_never_mathematics():
    signal = sensors(60).assign_coords(sensor=[BROKEN_MATH, "b", "c"]).rename(BROKEN_MATH)
    features = tda.describe(sublevel(signal), {BROKEN_MATH: SPECS["total"], "b": SPECS["betti"]})
    figure = drawn(tda.plot(features, signal=signal))
    assert figure.axes[0].get_ylabel().replace(r"\$", "$") == BROKEN_MATH
    points = xr.DataArray(np.eye(2), {BROKEN_MATH: ("item", [BROKEN_MATH, "b"])}, ("item", "k"))
    assert len(drawn(tda.plot_embedding(points, BROKEN_MATH)).axes[0].get_legend().texts) == 2
    drawn(tda.plot_matrix(points.assign_coords(item=[BROKEN_MATH, "b"])))


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2026-03-28", periods=120, freq="h", tz="Europe/Berlin"),
        xr.date_range("2026-01-01", periods=120, calendar="360_day"),
        pd.timedelta_range(0, periods=120, freq="min"),
        np.arange(120) / 4,
    ],
)
def test_scores_line_up_with_their_signal_in_any_kind_of_time(times):
    signal = sensors(120).isel(sensor=0).assign_coords(time=times)
    health = tda.monitor(tda.describe(sublevel(signal), SPECS["total"]), (None, times[59]))
    above, below = drawn(tda.plot(health, signal=signal)).axes
    x = above.lines[0].get_xdata()[::2]
    np.testing.assert_array_equal(x[9:], below.lines[0].get_xdata()[::2])
    baseline = below.patches[0].get_bbox()
    np.testing.assert_allclose([baseline.x0, baseline.x1], x[[9, 59]], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("features", {"kind": "heatmaps"}, "Did you mean 'heatmap'"),
        ("features", {"variable": "totl"}, "Did you mean 'total'"),
        ("features", {"kind": "scores"}, "no scores"),
        ("features", {"kind": "diagram"}, "Expected diagrams"),
        ("features", {"kind": "image", "variable": "total"}, "2 axes"),
        ("windows", {"kind": "matrix"}, "draws a DataArray"),
        ("graphs", {"signal": sensors(5)}, "takes no signal"),
        ("scores", {"signal": xr.DataArray([1, 2], dims="time")}, "share no axis"),
    ],
)
def test_a_plot_that_does_not_fit_is_refused(results, name, options, message):
    with pytest.raises(tda.TdaflowError, match=message):
        tda.plot(results[name], **options)


def test_matplotlib_loads_late_and_pyplot_never():
    code = (
        "import sys, tdaflow as tda; plot = tda.plot; assert 'matplotlib' not in sys.modules;"
        "plot([[(0, 1)]]); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_label_hides_another_at_the_same_place_of_an_embedding():
    places = [[0, 0]] * 7 + [[1e-9, 0], [1, 1], [np.nan, np.nan]]
    points = xr.DataArray(places, dims=("graph", "component"))
    discs = drawn(tda.plot_embedding(points, by=list("aaaaaabbba"))).axes[0].collections[0]
    assert discs.get_offsets().round(3).tolist() == [[0, 0], [0, 0], [1, 1]]
    assert (discs.get_sizes() / discs.get_sizes()[-1]).tolist() == [8, 2, 1]
    outer, inner, alone = discs.get_facecolors().tolist()
    assert outer != inner == alone
    drawn(tda.plot_embedding(points * np.nan))


def test_a_series_without_a_baseline_says_that_it_cannot_alert():
    level = xr.DataArray(np.sin(np.arange(200.0) ** 2).reshape(100, 2), dims=("time", "sensor"))
    level[:60, 1] = np.nan
    watched, unwatched = drawn(tda.plot_scores(tda.monitor(level, baseline=50))).axes
    assert "no baseline" in unwatched.get_title("left")
    assert "no baseline" not in watched.get_title("left")
