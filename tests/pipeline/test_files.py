"""Tables and pages of a pipeline's results."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.pipeline.page import page
from tests.projects import STEPS, Project, table


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, ("persistence", "pairwise"))
    project.steps["pairwise"]["measure"] = "betti_kernel"
    project.datasets["sheet"] = {"format": "csv", "path": "sheet.csv"}
    project.feed(table(100))
    return project


def test_an_embedding_has_a_row_for_each_item(project):
    project.steps["embed"] = {"input": "gram", "output": "scores"}
    project.steps["export"] = {"input": "scores", "output": "sheet", "layout": "wide"}
    project.run()
    sheet = pd.read_csv(project.folder / "sheet.csv").filter(like="embedding")
    np.testing.assert_allclose(sheet, project.load("scores")["embedding"])
    project.steps["export"]["variable"] = "eigenvalues"
    with pytest.raises(tda.InputError, match="Did you mean 'eigenvalue'"):
        project.run()


def test_a_score_has_a_row_for_each_fold(project, tmp_path):
    lines = [f"{'ab'[i % 2]}\t0\t{1 + i % 2 * 5 + i / 99}\t0.5" for i in range(12)]
    (tmp_path / "toy.tsv").write_text("\n".join(lines) + "\n")
    project.datasets["source"] = {"format": "ucr", "path": "toy.tsv"}
    project.steps["persistence"]["windows"] = None
    project.steps["pairwise"]["select"] = {"homology": 0}
    project.steps["score"] = {"input": "gram", "output": "scores", "folds": 3}
    project.steps["export"] = {"input": "scores", "output": "sheet"}
    project.run()
    sheet = pd.read_csv(project.folder / "sheet.csv")
    assert sheet.query("feature == 'fold_score'")["value"].tolist() == [1, 1, 1]
    assert "1.000 in 3 folds" in page(tda.Pipeline(project.pipeline))


def test_wide_scores_have_a_row_for_each_window_and_series(tmp_path):
    project = Project(tmp_path, ("persistence", "describe", "monitor"))
    project.datasets["sheet"] = {"format": "parquet", "path": "sheet.parquet"}
    project.steps["export"] = {"input": "scores", "output": "sheet", "layout": "wide"}
    project.feed(table(200))
    project.run()
    sheet = pd.read_parquet(tmp_path / "sheet.parquet").set_index(["time", "channel"])
    expected = project.load("scores").to_dataframe(["time", "channel"])
    for name in ("score", "threshold", "alert"):
        assert sheet[name].to_dict() == expected[name].to_dict()


@pytest.mark.parametrize("output", ["health", "scores", "gram"])
def test_netcdf_keeps_the_grid_and_the_calendar(tmp_path, output, client):
    project = Project(tmp_path, STEPS, source={"format": "netcdf", "path": "data"})
    times = xr.date_range("2000-02-29", periods=120, calendar="360_day", use_cftime=True)
    values = np.random.default_rng(0).normal(size=(120, 2, 2))
    values[:, 1, 1] = np.nan
    labels = {"time": times, "lat": ("lat", [1.5, 3.0], {"units": "degrees_north"}), "lon": [7, 8]}
    xr.DataArray(values, labels, name="heat").to_netcdf(tmp_path / "data/a.nc")
    project.steps["pairwise"]["select"] = {"homology": 0, "lat": 1.5}
    project.datasets["file"] = {"format": "netcdf", "path": "file.nc"}
    project.steps["export"] = {"input": output, "output": "file"}
    project.run()
    with (xr.open_dataarray if output == "gram" else xr.open_dataset)(tmp_path / "file.nc") as file:
        xr.testing.assert_equal(file, project.load(output))
        assert (file["time"].dt.calendar, file["lat"].units) == ("360_day", "degrees_north")


def test_a_failed_export_leaves_the_old_netcdf_file(project):
    project.datasets["sheet"] = {"format": "netcdf", "path": "files/gram.nc"}
    project.steps["export"] = {"input": "gram", "output": "sheet"}
    project.run()
    before = (file := project.folder / "files/gram.nc").read_bytes()
    next(project.folder.glob("out/gram.zarr/*/c.0.0")).write_bytes(b"")
    with pytest.raises(tda.StoreError, match="damaged"):
        project.run(rebuild=True, steps=["sheet"])
    assert file.read_bytes() == before
    assert not list(file.parent.glob("*.partial"))


def test_stored_results_place_new_items_in_the_embedding(project):
    project.steps["pairwise"]["measure"] = "sliced_wasserstein_kernel"
    project.steps["embed"] = {"input": "gram", "output": "scores"}
    project.run()
    known, model = project.load("diagrams").sel(channel="a", homology=0), project.load("scores")
    against = tda.pairwise(known[:3], project.load("gram").attrs["measure"], against=known)
    np.testing.assert_allclose(tda.project(model, against), model["embedding"][:3], atol=1e-6)
