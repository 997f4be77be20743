"""Stores of every released format still open, and pipelines still append to them.

``python -m tests.store.test_released`` adds those archives of the current format that are absent.
One that has been released is never written again.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.store.snapshot import FORMAT
from tests.projects import STEPS, Project, table
from tests.samples import assert_same, sensors, sublevel

HERE = Path(__file__).parent
SOURCE = {"format": "csv", "path": "memory://released.csv"}
EDGES, KERNEL = "memory://released-edges.csv", {"essential": 4, "homology_weights": {0: 1, 1: 1}}


def saved():
    """What `save` wrote, beside the outputs of a pipeline."""
    days = xr.date_range("2000", periods=2, calendar="360_day")
    nested = [[[(0, 1), (0, float("inf"))], []], None]
    return {
        "list": tda.Diagrams.from_list(nested, coords={"label": ["a", "b"]}),
        "array": xr.DataArray([1.5, 2.5], {"time": days}),
    }


def assert_holds(project, rows):
    """Up to rounding, in which releases may differ."""
    for name, expected in project.expected(rows).items():
        if isinstance(expected, tda.Diagrams):
            assert_same(project.load(name), expected)
        else:
            xr.testing.assert_allclose(project.load(name), expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_released_format_opens_and_grows(tmp_path, format):
    project = Project(tmp_path, STEPS, source=SOURCE)
    shutil.unpack_archive(HERE / f"format-{format}.zip", project.out)
    for name, expected in saved().items():
        assert_same(project.load(name), expected)
    assert_holds(project, table(110))
    table(130)[100:].to_csv(SOURCE["path"])
    assert {step.status for step in project.run().steps} == {"appended"}
    assert_holds(project, table(130))


def field(times):
    days = xr.date_range("2000", periods=40, calendar="360_day")
    values = np.random.default_rng(0).normal(size=(40, 2, 3)).astype("f4")
    labels = {"time": days, "lat": [1.0, 2], "lon": range(3)}
    return xr.DataArray(values, labels, name="sst")[times]


def field_project(folder, times):
    """A pipeline with a fitted descriptor, whose source holds these times."""
    project = Project(folder, source={"format": "zarr", "path": "memory://released.zarr"})
    project.steps["describe"]["descriptors"] = {"betti": {"betti_curve": {"resolution": 4}}}
    field(times).to_zarr("memory://released.zarr", mode="w", consolidated=False)
    return project


def graph_project(folder, count):
    """A pipeline from rings and paths to a kernel, its embedding and its score."""
    rows = [
        (graph, graph % 2, vertex, (vertex + 1) % (graph + 3))
        for graph in range(count)
        for vertex in range(graph + 2 + graph % 2)
    ]
    pd.DataFrame(rows, None, ["graph", "label", "source", "target"]).to_csv(EDGES, index=False)
    project = Project(folder, (), source={"format": "edges", "path": EDGES, "labels": "label"})
    project.steps = {
        "persistence": {"input": "source", "filtration": "graph_filtration", "output": "diagrams"},
        "pairwise": {"input": "diagrams", "measure": {"betti_kernel": KERNEL}, "output": "gram"},
        "embed": {"input": "gram", "components": 1, "output": "health"},
        "score": {"input": "gram", "folds": 2, "c": [1], "output": "scores"},
    }
    return project


def lines(count):
    return tda.Diagrams.from_list([[(0, n * n + 1)] for n in range(count)])


def rectangle(rows):
    """So many tiles that they are not compressed."""
    return tda.pairwise(lines(rows), tda.Bottleneck(), lines(2), tile=1, dtype="float32")


def models():
    gram = tda.pairwise(lines(6), tda.BettiKernel())
    return {
        "pca": tda.kernel_pca(gram, 2),
        "ridge": tda.kernel_ridge(gram, np.arange(6.0)),
        "nystrom": tda.nystrom(lines(6), tda.BettiKernel(), 6),
    }


def odd_labels():
    zoned = pd.date_range("2026-03-29", periods=12, freq="h", tz="Europe/Paris")
    series = sensors(12).assign_coords(time=zoned)
    shuffled = xr.DataArray(np.linspace(0, 1, 100), dims="x")
    shuffled.encoding["shuffle"] = True
    return {
        "shuffled": shuffled,
        "zoned": sublevel(series),
        "stacked": sublevel(sensors(12)).stack(case=["time", "sensor"]),
        "durations": xr.DataArray([True, False], {"lag": pd.to_timedelta([1, 2], "h")}),
    }


@pytest.fixture(params=range(1, FORMAT + 1))
def more(request, tmp_path):
    shutil.unpack_archive(HERE / f"format-{request.param}-more.zip", tmp_path)
    return tmp_path


def test_a_released_field_grows_and_is_rebuilt_from_its_kept_rows(more):
    project = field_project(more / "field", slice(25, 40))
    fitted = project.load("health")["betti"].attrs["descriptor"]
    assert {step.status for step in project.run().steps} == {"appended"}
    diagrams = sublevel(field(slice(40)), 12, 3)
    betti = tda.describe(diagrams, {"betti": tda.BettiCurve.from_dict(fitted)})
    assert_same(project.load("health"), betti)
    assert_same(project.load("diagrams"), diagrams)
    project.run(rebuild=True)
    assert_same(project.load("diagrams"), diagrams)


def test_released_graphs_and_their_kernel_grow(more):
    project = graph_project(more / "graphs", 10)
    assert project.load("health")["embedding"].shape == (8, 1)
    assert project.load("scores")["prediction"].size == 8
    steps = project.run().steps
    assert [(step.status, step.new) for step in steps[:2]] == [("appended", 2)] * 2
    diagrams = tda.persistence(tda.read_edges(EDGES, labels="label"), tda.GraphFiltration())
    assert_same(project.load("diagrams").drop_vars("digest"), diagrams)
    xr.testing.assert_allclose(
        project.load("gram"), tda.pairwise(diagrams, tda.BettiKernel(**KERNEL))
    )


def test_released_results_of_save_open_and_serve(more):
    for name, expected in odd_labels().items():
        assert_same(tda.load(more / name), expected)
    assert_same(tda.load(more / "rectangle"), rectangle(8))
    assert_same(tda.save(rectangle(9), more / "rectangle"), rectangle(9))
    cross = tda.pairwise(lines(8), tda.BettiKernel(), lines(6))
    for name, model in models().items():
        mine, theirs = (tda.project(each, cross).values for each in (model, tda.load(more / name)))
        # Components are defined only up to a rotation, which these products do not see.
        np.testing.assert_allclose(np.inner(theirs, theirs), np.inner(mine, mine), atol=1e-6)
    health = tda.describe(sublevel(sensors(60)), tda.TotalPersistence())
    xr.testing.assert_allclose(
        tda.monitor(health, tda.load(more / "baseline")), tda.monitor(health, 40)
    )


def write_first(folder):
    project = Project(folder, STEPS, source=SOURCE)
    table(110).to_csv(SOURCE["path"])
    project.run()
    for name, result in saved().items():
        tda.save(result, project.url(name))
    return project.out


def write_more(folder):
    out = folder / "kept"
    for name, project in {
        "field": field_project(folder / "field", slice(25)),
        "graphs": graph_project(folder / "graphs", 8),
    }.items():
        project.run()
        shutil.copytree(project.out, out / name / "out")
    health = tda.describe(sublevel(sensors(60)), tda.TotalPersistence())
    results = {"rectangle": rectangle(8), "baseline": tda.learn_baseline(health, 40)}
    for name, result in (results | models() | odd_labels()).items():
        for _ in range(2):  # The second generation has the other style of keys.
            tda.save(result, out / name, overwrite=True)
    return out


if __name__ == "__main__":
    for name, write in {
        f"format-{FORMAT}": write_first,
        f"format-{FORMAT}-more": write_more,
    }.items():
        if not (HERE / f"{name}.zip").exists():
            with tempfile.TemporaryDirectory() as folder:
                shutil.make_archive(HERE / name, "zip", write(Path(folder)))
