"""Which files a path names, and which of their bytes are read."""

import tarfile
import zipfile
from dataclasses import replace

import fsspec
import networkx as nx
import numpy as np
import pytest

import tdaflow as tda
from tdaflow.readers import passes
from tdaflow.readers.files import expand

pytestmark = pytest.mark.filterwarnings("error")


def rows(start, stop):
    return "t,x\n" + "".join(f"{t},{t}\n" for t in range(start, stop))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def values(path, **options):
    return tda.read_csv(path, **options).values[:, 0].tolist()


@pytest.mark.parametrize("pattern", ["", "*.csv", "**/*.csv", "**"])
def test_locks_and_unfinished_files_are_passed_over(tmp_path, pattern):
    others = ["._a.csv", "~$a.csv", "_temporary/0/b.csv", ".ipynb_checkpoints/a.csv", "_metadata"]
    write(tmp_path, {"a.csv": rows(0, 2), **dict.fromkeys(others, rows(2, 4))})
    assert values(tmp_path / pattern) == [0, 1]
    assert values(tmp_path / ".*.csv") == values(tmp_path / "_temporary/*/*.csv") == [2, 3]


@pytest.mark.parametrize("pattern", ["", "a.csv", "*.csv", "**/*.csv"])
def test_brackets_in_a_folder_that_exists_stand_for_themselves(tmp_path, pattern):
    write(tmp_path, {"run [1]/a.csv": rows(0, 2), "run 1/a.csv": rows(2, 4)})
    assert values(tmp_path / "run [1]" / pattern) == [0, 1]
    assert values(tmp_path / "run [12]" / pattern) == [2, 3]


def test_graphs_are_named_from_a_folder_with_brackets(tmp_path):
    write(tmp_path, {"run [1]/a.gml": "\n".join(nx.generate_gml(nx.path_graph(2)))})
    assert tda.read_gml(tmp_path / "run [1]/*.gml").coords["graph"].values.tolist() == ["a"]


def test_a_glob_follows_links_to_folders(tmp_path):
    write(tmp_path, {"sites/a/x.csv": rows(0, 2), "disk/x.csv": rows(2, 4)})
    (tmp_path / "sites/b").symlink_to(tmp_path / "disk")
    assert values(tmp_path / "sites/*/x.csv") == values(tmp_path / "sites/*") == [0, 1, 2, 3]


def test_no_file_of_a_zip_archive_is_left_out_unseen(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "logs.zip", "w") as archive:
        archive.mkdir("logs")
        archive.writestr("__MACOSX/._a.csv", "twin")
        archive.writestr("logs/a.csv", rows(0, 2))
    assert values(path) == [0, 1]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("logs/b.csv", rows(2, 4))
    with pytest.raises(tda.InputError, match=r"holds 2 files.*zip://") as caught:
        tda.read_csv(path)
    assert values(str(caught.value).split("'")[1]) == [0, 1, 2, 3]


def test_threads_do_not_share_a_stream(tmp_path, small_blocks):
    write(tmp_path, {f"{i}.csv": rows(900 * i, 900 * i + 900) for i in range(9)})
    with tarfile.open(tmp_path / "logs.tar.gz", "w:gz") as tape:
        for i in range(9):
            tape.add(tmp_path / f"{i}.csv", f"{i}.csv")
    fsspec.filesystem("memory").pipe(f"{tmp_path}/a.csv", rows(0, 8100).encode())
    for url in (f"tar://*.csv::{tmp_path}/logs.tar.gz", f"memory://{tmp_path}/a.csv"):
        assert values(url) == list(range(8100))


def test_a_delta_table_is_not_taken_for_a_folder_of_parquet(tmp_path):
    write(tmp_path, {"_delta_log/0.json": "{}", "a.parquet": ""})
    with pytest.raises(tda.InputError, match="Delta Lake"):
        tda.read_parquet(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("count", [3, 900])
def test_a_file_is_read_up_to_its_end(tmp_path, small_blocks, count, encoding):
    write(tmp_path, {"a.csv": rows(0, count) + f"{count},1"})
    (file,) = expand(tmp_path / "a.csv")
    found = values(replace(file, end=len(rows(0, count))), encoding=encoding)
    assert found == list(range(count))
    for end in (0, 4):
        with pytest.raises(tda.NoRowsError):
            values(replace(file, end=end), encoding=encoding)


def test_a_remote_file_that_has_grown_is_read_as_it_was(bucket, small_blocks):
    other = fsspec.filesystem("s3", skip_instance_cache=True)
    other.pipe(f"{bucket}/a.csv", rows(0, 900).encode())
    series = tda.read_csv(bucket)
    other.pipe(
        {f"{bucket}/a.csv": rows(0, 950).encode(), f"{bucket}/b.csv": rows(950, 960).encode()}
    )
    assert series.values[:, 0].tolist() == list(range(900))
    assert values(bucket) == values(f"{bucket}/*.csv") == list(range(960))


def test_work_ahead_is_bounded_and_fails_in_order():
    taken = []

    def items():
        for item in range(1000):
            taken.append(item)
            yield item

    def work(item):
        return np.zeros(3)[item]

    results = passes.ahead(work, items(), threads=3)
    assert [next(results) for _ in range(3)] == [0, 0, 0]
    with pytest.raises(IndexError, match="index 3 "):
        next(results)
    assert len(taken) < 30
