import io
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import gudhi
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tdaflow as tda
from tdaflow.readers.files import expand
from tdaflow.readers.graphs import members
from tdaflow.readers.streams import Span
from tests.filtrations.graphs.oracles import valued
from tests.strategies import assert_same_diagrams

GRAPHS = [valued(nx.gnm_random_graph(n, 2 * n, seed=n), n) for n in (8, 1, 14, 0, 6, 30, 9, 7)]


def write(folder, graphs=GRAPHS, shuffled=False):
    """The graphs in TU format, with every edge both ways."""
    whole = nx.disjoint_union_all(graphs).to_directed()
    rows = list(whole.edges(data="weight"))
    if shuffled:
        np.random.default_rng(0).shuffle(rows)
    files = {
        "A": [f"{u + 1}, {v + 1}" for u, v, _ in rows],
        "edge_attributes": [repr(weight) for *_, weight in rows],
        "graph_indicator": [i + 1 for i, graph in enumerate(graphs) for _ in graph],
        "node_attributes": [f"7, {height!r}" for _, height in whole.nodes(data="height")],
        "graph_labels": [i % 2 for i in range(len(graphs))],
        "graph_attributes": [i / 4 for i in range(len(graphs))],
    }
    folder.mkdir(exist_ok=True)
    for part, lines in files.items():
        (folder / f"TOY_{part}.txt").write_text("".join(f"{line}\n" for line in lines))
    return folder


def edit(folder, part, change):
    path = folder / f"TOY_{part}.txt"
    path.write_bytes(change(path.read_bytes()))


def assert_holds_the_graphs(collection):
    for theirs, ours in (("weight", "edge_attribute"), ("height", "node_attribute_1")):
        expected = [d for row in tda.GraphFiltration(theirs)(GRAPHS) for d in row]
        found = tda.persistence(collection, tda.GraphFiltration(ours)).to_list()
        assert_same_diagrams(found, expected)


@pytest.mark.parametrize("form", ["folder", "shuffled", "pattern", "zip", "gztar"])
def test_folders_and_archives_give_the_graphs(tmp_path, form, either_way, no_compute):
    path = write(tmp_path / "TOY", shuffled=form == "shuffled")
    if form in ("zip", "gztar"):
        path = shutil.make_archive(tmp_path / "toy", form, tmp_path, "TOY")
    elif form == "pattern":
        path = path / "TOY_*"
    before = sorted(tmp_path.rglob("*"))
    with no_compute():
        graphs = tda.read_tu(path)
    assert_holds_the_graphs(graphs)
    assert graphs.label.dtype == np.int64
    assert graphs.label.values.tolist() == [0, 1] * 4
    assert graphs.attribute.values.tolist() == [i / 4 for i in range(8)]
    assert graphs.attrs["source"] == str(path)
    assert sorted(tmp_path.rglob("*")) == before


def test_an_archive_on_a_web_server_that_sends_only_whole_files(tmp_path, either_way):
    pytest.importorskip("aiohttp")
    shutil.make_archive(tmp_path / "toy", "zip", write(tmp_path / "TOY"))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/toy.zip"
        try:
            graphs = tda.read_tu(f"{url}?token=secret")
            assert_holds_the_graphs(graphs)
        finally:
            server.shutdown()
    assert graphs.attrs["source"] == url


def test_a_large_source_is_in_many_blocks_that_a_cluster_reads(tmp_path, streamed, client):
    graphs = tda.read_tu(shutil.make_archive(tmp_path / "toy", "zip", write(tmp_path / "TOY")))
    assert graphs.blocks.npartitions > 3
    assert_holds_the_graphs(graphs)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.rstrip(),
        lambda text: text + b"\n  \n",
        lambda text: text.replace(b", ", b","),
    ],
)
def test_files_saved_another_way_are_the_same(tmp_path, change, either_way):
    for path in write(tmp_path).iterdir():
        path.write_bytes(change(path.read_bytes()))
    assert_holds_the_graphs(tda.read_tu(tmp_path))


def without_last_line(text):
    return b"".join(text.splitlines(keepends=True)[:-1])


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("A", lambda text: text[:-5], r"TOY_A.txt is cut short or damaged at row 296"),
        ("A", lambda text: text[:-2], r"TOY_A.txt joins .* row 296, but they are in different"),
        ("A", without_last_line, r"TOY_A.txt is cut short: it lists every edge both ways"),
        ("A", lambda text: b"0, 1\n" + text, r"TOY_A.txt joins .* vertices run from 1 to 75"),
        ("A", lambda text: b"from, to\n" + text, r"TOY_A.txt .* at row 1: .*'from'"),
        ("graph_indicator", without_last_line, r"vertices run from 1 to 74"),
        ("graph_indicator", lambda text: b"0\n" + text, r"indicator.txt has graph 0 in row 1"),
        ("graph_indicator", lambda text: text + b"2\n", r"indicator.txt has graph 2 in row 76"),
        ("graph_indicator", lambda text: text + b"9" * 15, r"indicator.txt needs about"),
        ("graph_indicator", lambda text: b"", r"indicator.txt is empty"),
        ("graph_labels", without_last_line, r"labels.txt has 7 rows, but .* has 8 graphs"),
        ("node_attributes", without_last_line, r"attributes.txt has 74 rows, but .* has 75"),
        ("edge_attributes", without_last_line, r"attributes.txt has 295 rows, but .* has 296"),
    ],
)
def test_a_damaged_file_is_named_with_its_problem(tmp_path, part, change, message, either_way):
    edit(write(tmp_path), part, change)
    with pytest.raises(tda.InputError, match=message):
        tda.read_tu(tmp_path)


def test_a_cut_between_two_graphs_is_suspected(tmp_path):
    (write(tmp_path) / "TOY_edge_attributes.txt").unlink()
    edit(tmp_path, "A", lambda text: b"".join(text.splitlines(keepends=True)[:-28]))
    with pytest.warns(tda.DataWarning, match="TOY_A.txt has no edges for the last 1 graph"):
        tda.read_tu(tmp_path)


@pytest.mark.filterwarnings("error")
def test_edges_listed_one_way_are_not_taken_for_a_cut(tmp_path):
    rings = [f"{3 * i + 1 + k}, {3 * i + 1 + (k + 1) % 3}\n" for i in range(8) for k in range(3)]
    (tmp_path / "TOY_A.txt").write_text("".join(rings[:-1]))
    (tmp_path / "TOY_graph_indicator.txt").write_text("".join(f"{i + 1}\n" * 3 for i in range(8)))
    cycles = tda.persistence(tda.read_tu(tmp_path), tda.GraphFiltration(homology=1)).to_bars()
    assert cycles.counts.tolist() == [1] * 7 + [0]


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:900] + b"??" + b[902:]]
)
def test_a_damaged_archive_is_named(tmp_path, form, damage):
    shutil.make_archive(tmp_path / "toy", form, write(tmp_path / "TOY"))
    [archive] = tmp_path.glob("toy.*")
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(tda.InputError, match=f"{archive.name}"):
        tda.read_tu(archive)


def test_a_file_that_changes_after_the_survey_is_noticed(tmp_path, streamed):
    graphs = tda.read_tu(write(tmp_path))
    write(tmp_path, GRAPHS[::-1])
    with pytest.raises(tda.InputError, match="changed while it was being read"):
        graphs.digests().compute()


def test_one_data_set_among_several_is_chosen_by_name(tmp_path):
    for path in list(write(tmp_path).iterdir()):
        shutil.copy(path, tmp_path / path.name.replace("TOY", "OTHER"))
    with pytest.raises(tda.InputError, match="holds 2 data sets"):
        tda.read_tu(tmp_path)
    assert_holds_the_graphs(tda.read_tu(tmp_path, name="TOY"))
    (tmp_path / "TOY_graph_indicator.txt").unlink()
    with pytest.raises(tda.InputError, match=r"lacks TOY_graph_indicator\.txt"):
        tda.read_tu(tmp_path, name="TOY")


def test_ranges_of_a_deflated_entry_can_be_read_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "_STRIDE", 100)
    monkeypatch.setattr(members, "_MARK_EVERY", 300)
    rng = np.random.default_rng(0)
    text = bytes(rng.integers(48, 58, 20_000, np.uint8))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("digits.txt", text)
    [member] = members.members(*expand(tmp_path / "a.zip"))
    for start, stop in [(19_000, 20_000), *np.sort(rng.integers(0, 20_001, (40, 2)))]:
        assert member.reread(Span.of(start, text[start:stop])) == [text[start:stop]]


def test_reddit_has_the_published_bar_counts(data):
    diagrams = tda.persistence(tda.read_tu(data / "tu/REDDIT-BINARY.zip"), tda.GraphFiltration())
    components, cycles = (diagrams.sel(homology=d).to_bars() for d in (0, 1))
    assert (len(components.points), np.isinf(components.deaths).sum()) == (669_124, 4_964)
    assert (len(cycles.points), np.isinf(cycles.deaths).sum()) == (141_218, 141_218)
    assert cycles.births.max() == 3062


def degree_trees(path):
    """A simplex tree for each graph of an archive, made without our reader."""
    with zipfile.ZipFile(path) as archive:
        ends, owners = (
            pd.read_csv(io.BytesIO(archive.read(name)), header=None).to_numpy() - 1
            for part in ("_A.txt", "_indicator.txt")
            for name in archive.namelist()
            if name.endswith(part)
        )
    edges = pd.DataFrame(np.sort(ends[ends[:, 0] != ends[:, 1]])).drop_duplicates().to_numpy()
    degrees = np.bincount(edges.ravel(), minlength=len(owners)).astype(float)
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    starts = np.searchsorted(owners.ravel(), np.arange(owners.max() + 2))
    cuts = np.searchsorted(edges[:, 0], starts)
    for graph in range(len(starts) - 1):
        vertices, own = np.arange(*starts[graph : graph + 2]), edges[cuts[graph] : cuts[graph + 1]]
        tree = gudhi.SimplexTree()
        tree.insert_batch(vertices[None], degrees[vertices])
        tree.insert_batch(own.T, degrees[own].max(axis=1))
        yield tree


@pytest.mark.parametrize("name", ["MUTAG", "IMDB-BINARY", "NCI1", "PROTEINS", "REDDIT-BINARY"])
def test_public_sets_equal_gudhi(data, name):
    def canonical(diagram):
        diagram = np.reshape(diagram, (-1, 2)).round(6)  # gudhi rescales for extended persistence.
        return diagram[np.lexsort(diagram.T)]

    graphs = tda.read_tu(data / "tu" / f"{name}.zip")
    ordinary, extended = (
        iter(tda.persistence(graphs, tda.GraphFiltration(extended=flag)).to_list())
        for flag in (False, True)
    )
    for tree in degree_trees(data / "tu" / f"{name}.zip"):
        tree.compute_persistence(2, persistence_dim_max=True)
        for dimension in (0, 1):
            expected = tree.persistence_intervals_in_dimension(dimension)
            assert np.array_equal(canonical(next(ordinary)), canonical(expected))
        tree.extend_filtration()
        ord0, rel1, *essential = tree.extended_persistence(2, min_persistence=-1)
        for dimension, branches in enumerate((ord0, rel1)):
            expected = [bar for _, bar in branches if bar[0] != bar[1]]
            expected += [bar for kind in essential for d, bar in kind if d == dimension]
            assert np.array_equal(canonical(next(extended)), canonical(expected))
    assert next(ordinary, None) is None


def test_imdb_edges_that_are_listed_four_times_count_once(data):
    graphs = tda.read_tu(data / "tu/IMDB-BINARY.zip")
    edges = graphs.map("count", lambda block: block.shapes[:, 1], dtype=int)
    assert edges.mean().compute() == pytest.approx(96.53, abs=0.005)
