"""YAML is data, and every mistake in it is reported with file and line."""

import pytest

import tdaflow as tda

CATALOG = """\
datasets:
  rows: {format: csv, path: "${ROWS:-data/rows.csv}"}
  diagrams: {format: zarr, path: out/diagrams.zarr}
  unused: {format: csv, path: "${NOT_SET_ANYWHERE}"}
"""
PIPELINE = """\
steps:
  - persistence:
      input: rows
      windows: {size: 20}
      filtration:
        rips:
          threshold: 1e-3
      output: diagrams
"""


def load(folder, pipeline=PIPELINE, catalog=CATALOG):
    (folder / "pipelines").mkdir()
    (folder / "catalog.yaml").write_text(catalog)
    (folder / "pipelines/p.yaml").write_text(pipeline)
    return tda.Pipeline(folder / "pipelines/p.yaml")


def test_paths_are_relative_to_the_catalog_and_may_come_from_the_environment(tmp_path, monkeypatch):
    pipeline = load(tmp_path)
    assert pipeline.steps[0].filtration == tda.Rips(threshold=0.001)
    assert pipeline.catalog["rows"].path == (str(tmp_path / "data/rows.csv"),)
    monkeypatch.setenv("ROWS", "s3://key:secret@bucket/rows.csv")
    assert pipeline.catalog["rows"].location == "s3://bucket/rows.csv"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threshold", "treshold", "line 7: .*Did you mean 'threshold'"),
        ("1e-3", "-1", "line 7: .*threshold=-1"),
        ("rips", "os.system", "line 6: .*no filtration named"),
        ("size: 20", "size: 20, size: 30", "line 4: .*'size' is repeated"),
        ("size: 20", "step: 2", "line 4: .*needs 'size'"),
        ("1e-3", "!!python/object/apply:os.getcwd []", "line 7: tags"),
        ("persistence", "persist", "line 2: .*Did you mean 'persistence'"),
        ("input: rows", "input: row", "line 3: .*Did you mean 'rows'"),
        ("output: diagrams", "output: rows", "line 8: .*needs zarr"),
        ("input: rows", "input: diagrams", "line 8: .*written over"),
        ("steps", "step", "line 1: .*Did you mean 'steps'"),
        ("      output", "\toutput", "line 8: this is not YAML"),
        ("1e-3", "&a [*a]", "contains itself"),
        (PIPELINE, "", "at least one step"),
    ],
)
def test_a_mistake_in_a_pipeline(tmp_path, old, new, message):
    with pytest.raises(tda.SpecError, match=rf"p\.yaml.*{message}"):
        load(tmp_path, pipeline=PIPELINE.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("csv,", "csv, colums: [a],", "line 2: .*Did you mean 'columns'"),
        ("csv,", "cvs,", "line 2: .*Did you mean 'csv'"),
        (":-data/rows.csv", "", "line 2: ROWS is not set"),
        ("  unused", "  rows", "line 4: .*repeated from line 2"),
    ],
)
def test_a_mistake_in_a_catalog(tmp_path, old, new, message):
    with pytest.raises(tda.SpecError, match=rf"catalog\.yaml, {message}"):
        load(tmp_path, catalog=CATALOG.replace(old, new))


def test_an_output_cannot_hold_an_input(tmp_path):
    with pytest.raises(tda.SpecError, match="written over or among 'rows'"):
        load(tmp_path, catalog=CATALOG.replace("out/diagrams.zarr", "./data/"))


def test_aliases_cannot_blow_up(tmp_path):
    levels = [f"  - &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(12)]
    with pytest.raises(tda.SpecError, match="fewer aliases"):
        load(tmp_path, pipeline="\n".join(["steps:", "  - &a0 x", *levels]))


def test_a_step_must_follow_one_whose_output_it_can_read(tmp_path):
    pipeline = PIPELINE + "  - monitor: {input: diagrams, baseline: 9, output: unused}\n"
    with pytest.raises(tda.SpecError, match=r"line 9: .*reads the output of describe"):
        load(tmp_path, pipeline)


def test_a_malformed_secret_is_not_quoted(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTIONS", "very-secret")
    with pytest.raises(tda.SpecError, match="storage_options") as caught:
        load(tmp_path, catalog=CATALOG.replace("zarr,", 'zarr, storage_options: "${OPTIONS}",'))
    assert "very-secret" not in str(caught.value)


@pytest.mark.parametrize("password", ["*hunter2", "!hunter2", "!hunter2!x"])
def test_a_password_that_is_not_plain_yaml_is_not_quoted_back(tmp_path, password):
    (tmp_path / "catalog.yaml").write_text(f"datasets:\n  a:\n    secret: {password}\n")
    with pytest.raises(tda.SpecError, match="line 3") as caught:
        tda.Catalog(tmp_path / "catalog.yaml")
    assert "hunter2" not in str(caught.value)
