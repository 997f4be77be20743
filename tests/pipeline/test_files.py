"""Tables and pages of a pipeline's results."""

import numpy as np
import pandas as pd
import pytest

import tdaflow as tda
from tdaflow.pipeline.page import page
from tests.projects import Project, table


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
