from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tdaflow as tda
from tdaflow.readers import passes
from tests.filtrations.graphs.oracles import valued
from tests.strategies import assert_same_diagrams

GRAPHS = [valued(nx.connected_watts_strogatz_graph(n, 4, 0.5, seed=n), n) for n in (9, 40, 5, 22)]
INF = np.inf


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(passes, "PART_BYTES", 2**16)


def table(name=int):
    rows = [
        (10 - index, name(u), name(v), weight, ["even", "odd"][index % 2])
        for index, graph in enumerate(GRAPHS)
        for u, v, weight in graph.to_directed().edges(data="weight")
    ]
    return pd.DataFrame(rows, columns=["graph", "source", "target", "weight", "label"])


def bars(graphs, by="weight"):
    return tda.persistence(graphs, tda.GraphFiltration(by)).to_list()


def read(folder, text, **options):
    (folder / "edges.csv").write_text(text)
    return tda.read_edges(folder / "edges.csv", **options)


def edge_counts(graphs):
    return graphs.map("count", lambda block: block.shapes[:, 1], dtype=int).compute().tolist()


@pytest.mark.parametrize("name", [int, "v{}".format, lambda v: 2**40 * v, lambda v: v - 3])
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_a_table_gives_its_graphs_in_any_row_order(tmp_path, suffix, name, either_way):
    digests = []
    for order, rows in enumerate([table(name), table(name).sample(frac=1, random_state=0)]):
        path = tmp_path / f"{order}.{suffix}"
        if suffix == "parquet":
            rows.to_parquet(path, row_group_size=50)
        else:
            rows.to_csv(path, index=False)
        graphs = tda.read_edges(path)
        assert graphs.graph.values.tolist() == rows["graph"].unique().tolist()
        graphs = graphs.sel(graph=[10, 9, 8, 7])
        assert graphs.label.values.tolist() == ["even", "odd"] * 2
        assert_same_diagrams(bars(graphs), bars(GRAPHS))
        digests.append(graphs.digests().values.tolist())
    assert digests[0] == digests[1]


@pytest.mark.parametrize("suffix", ["csv", "csv.gz"])
def test_graphs_may_span_parts(tmp_path, suffix, streamed):
    path = tmp_path / f"long.{suffix}"
    table().loc[lambda rows: rows.index.repeat(30)].to_csv(path, index=False)
    graphs = tda.read_edges(path)
    assert_same_diagrams(bars(graphs), bars(GRAPHS))
    table().loc[lambda rows: rows.index.repeat(31)].to_csv(path, index=False)
    with pytest.raises(tda.InputError, match="changed while it was being read"):
        bars(graphs)


@pytest.mark.parametrize("options", [{}, {"time": "weight", "duration": 0.5}])
def test_diagrams_and_labels_reach_a_store(tmp_path, options, streamed):
    graphs = read(tmp_path, table().assign(graph=lambda t: "g" + t["label"]).to_csv(), **options)
    diagrams = tda.persistence(graphs, tda.GraphFiltration())
    stored = tda.save(diagrams, tmp_path / "diagrams.zarr")
    assert_same_diagrams(stored.to_list(), diagrams.to_list())
    for name, labels in graphs.coords.items():
        assert stored[name].values.tolist() == labels.values.tolist()


def test_a_cluster_reads_its_own_rows(tmp_path, streamed, client):
    table().to_parquet(tmp_path / "edges.parquet", row_group_size=50)
    assert_same_diagrams(bars(tda.read_edges(tmp_path)), bars(GRAPHS))


def test_a_digest_does_not_depend_on_the_ids_of_other_graphs(tmp_path):
    text = "graph,u,v\n1,9,10\n1,10,200\n"
    alone, beside = read(tmp_path, text), read(tmp_path, text + "x,a,b\n")
    assert beside.graph.values.tolist() == ["1", "x"]
    assert alone.digests().values[0] == beside.digests().values[0]


def test_each_file_is_a_graph_if_no_column_has_ids(tmp_path, either_way):
    (tmp_path / "ring.txt").write_text("# FromNodeId\tToNodeId\n1 2\n2 3\n3 1\n4 4\n")
    (tmp_path / "void.csv").write_text("source,target\n")
    (tmp_path / "zero.csv").touch()
    graphs = tda.read_edges(tmp_path)
    assert graphs.graph.values.tolist() == ["ring", "void", "zero"]
    assert_same_diagrams(bars(graphs, "degree"), [[(0, INF), (2, INF)], [(2, INF)], *[[]] * 4])


@pytest.mark.parametrize(("combine", "weight"), [("min", 1), ("max", 4), ("sum", 7)])
def test_repeated_edges_are_combined_and_counted(tmp_path, combine, weight):
    graphs = read(tmp_path, "u,v,weight\na,b,2\nb,a,4\na,b,1\n", combine=combine, count=True)
    assert_same_diagrams(bars(graphs), [[(weight, INF)], []])
    assert_same_diagrams(bars(graphs, "count"), [[(3, INF)], []])


def test_ids_are_text_but_a_whole_float_is_its_integer(tmp_path):
    graphs = read(tmp_path, "u,v\n7,007\n1,7.0\n7, 1\n1.00e+00,7\n")
    assert_same_diagrams(bars(graphs, "degree"), [[(1, 2), (1, INF)], []])


@pytest.mark.parametrize("other", ["07", " 07", '"07"', "0x7", "0X7", "-0", "+7"])
def test_an_id_keeps_its_spelling_far_below_plain_integers(tmp_path, other, either_way):
    rows = "".join(f"{graph},0,7\n" for graph in range(400))
    graphs = read(tmp_path, f"graph,u,v\n{rows}399,7,{other}\n399,0,{other}\n")
    assert edge_counts(graphs) == [1] * 399 + [3]


def test_labels_are_matched_across_parts(tmp_path, streamed):
    rows = [f"{row % 40},1,{row},{'' if row < 80 else row % 40 * 2}\n" for row in range(160)]
    text = "graph,u,v,label\n" + "".join(rows)
    assert read(tmp_path, text).label.values.tolist() == [*range(0, 80, 2)]
    with pytest.raises(tda.InputError, match="line 163: 'label' is '7', but '6' earlier"):
        read(tmp_path, text + ",,,\n3,1,2,7\n")


def test_edges_at_one_time_stay_together_in_the_hour_that_clocks_repeat(tmp_path):
    def counts(*clocks):
        rows = "".join(f"0,{v},2024-10-27 {clock}\n" for v, clock in enumerate(clocks, 1))
        options = {"time": "t", "duration": "1h", "timezone": "Europe/Paris"}
        return edge_counts(read(tmp_path, f"u,v,t\n{rows}", **options))

    assert counts("01:30", "02:30", "02:30", "02:10", "03:10") == [1, 2, 1, 1]
    with pytest.raises(tda.InputError, match="came twice"):
        counts("01:30", "02:30", "02:30", "03:10")


def test_na_is_an_id_among_words(tmp_path):
    assert edge_counts(read(tmp_path, "u,v\nZA,NA\nZA,BW\n")) == [2]


def test_a_table_from_a_european_spreadsheet(tmp_path):
    text = "Pipes;;;;\n\nNet;From;To;Length;Mass\na;1;2;0,5;\n;;;;\na;2;3;1,5;2,5\nb;1;2;3;4\n"
    graphs = read(tmp_path, text, graph="net", values="length", labels="mass")
    assert graphs.mass.values.tolist() == [2.5, 4]
    assert_same_diagrams(bars(graphs, "length"), [[(0.5, INF)], [], [(3, INF)], []])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("u,v,weight\n1,2,3\n2,3", {}, "line 3: '2,3' has 2 field"),
        ("u,v\n1,2\n2,", {}, "line 3: 'v' is empty"),
        ("u,v,weight\n1,2,3\n2,3,4\n3,4,heavy\n", {}, "line 4: 'weight' is 'heavy'"),
        ("graph,u,v,label\n1,1,2,a\n1,2,3,b\n", {}, "line 3: 'label' is 'b', but 'a' earlier"),
        ("net,a,b\n1,1,2\n", {}, "Name them as source and target"),
        ("ann,bo\nbo,cy\n", {}, "could be a header or an edge"),
        ("u,v\n1,2\n2,NaN\n3,4\n", {}, "line 3: 'v' is 'NaN', among numbers"),
        ("u;v;weight\n1;2;1,234\n2;3;987\n", {}, "Set decimal"),
        ("u,v,t\n1,2,01/02/2026\n", {"time": "t", "duration": "1D"}, "Set dayfirst"),
        ("u,v\n", {}, "has no edges"),
        ("u,v\n1,2\n", {"graph": "net"}, "has no column 'net'"),
        ("u,v,t\n1,2,5\n", {"time": "t", "duration": "1D"}, "time_format='s'"),
        ("u,v,t\n1,2,2026-01-01\n", {"time": "t", "duration": 5}, "duration needs a unit"),
        ("u,v,t\n1,2,5\n2,3,\n", {"time": "t", "duration": 5}, "line 3: 't' is empty"),
    ],
)
def test_a_faulty_table_is_named_with_its_problem(tmp_path, text, options, message):
    with pytest.raises(tda.InputError, match=f"edges.csv.*{message}"):
        read(tmp_path, text, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "t"}, "need a duration"),
        ({"duration": 3}, "Name a column as time"),
        ({"time": "t", "duration": "7"}, "with its unit"),
        ({"time": "t", "duration": "1MS"}, "fixed duration"),
        ({"time": "t", "duration": "1 month"}, "Give a fixed length"),
        ({"time": "t", "duration": 0}, "not positive"),
        ({"time": "t", "duration": "1D", "origin": "01/02/2026"}, "origin='01/02/2026'"),
        ({"combine": "mean"}, "read_edges cannot take combine"),
    ],
)
def test_wrong_options_are_refused(tmp_path, options, message):
    with pytest.raises(tda.SpecError, match=message):
        read(tmp_path, "u,v,t\n1,2,5\n", **options)


@given(
    st.lists(st.integers(-20, 20), min_size=1, max_size=12),
    st.tuples(st.integers(1, 7), st.integers(1, 7), st.integers(-3, 3)),
    st.sampled_from([1, 0.1]),
)
def test_windows_hold_the_rows_from_their_start_until_their_end(
    tmp_path_factory, ticks, lengths, tick
):
    times = np.array(ticks) * tick
    text = "u,v,t\n" + "".join(f"0,{row + 1},{time}\n" for row, time in enumerate(times))
    options = {k: n * tick for k, n in zip(("duration", "step", "origin"), lengths, strict=True)}
    folder = tmp_path_factory.mktemp("timed")
    graphs = read(folder, text, time="t", **options)
    starts, ends = graphs.start.values, graphs.time.values
    inside = (starts[:, None] <= times) & (times < ends[:, None])
    assert edge_counts(graphs) == inside.sum(axis=1).tolist()
    closed = read(folder, text, time="t", closed_only=True, **options)
    assert closed.time.values.tolist() == ends[ends <= times.max()].tolist()
    if tick == 1:
        duration, step, origin = lengths
        assert ((starts - origin) % step == 0).all()
        assert (ends - starts == duration).all()
        assert (np.diff(starts) == step).all()
        assert inside.any(axis=0).tolist() == ((times - origin) % step < duration).tolist()
        assert len(graphs) - len(closed) <= 1


def test_a_stray_time_is_refused_before_it_fills_memory(tmp_path):
    with pytest.raises(tda.TooLargeError, match="far from the rest"):
        read(tmp_path, f"u,v,t\n1,2,0\n2,3,{10**15}\n", time="t", duration=1)


def test_new_rows_leave_closed_windows_as_they_were(tmp_path, either_way):
    times = pd.date_range("2026-03-01 05:00", periods=len(table()), freq="37min")
    rows = table().assign(sent=times)
    options = {"time": "sent", "duration": "2D", "step": "12h", "closed_only": True}
    before, after = (
        read(tmp_path, part.to_csv(index=False), **options).digests().to_series()
        for part in (rows[:200], rows)
    )
    assert before.index[0] == pd.Timestamp("2026-03-03")
    assert 3 < len(before) < len(after)
    assert before.equals(after[: len(before)])


def test_college_messages_week_by_week(data):
    path = data / "collegemsg/CollegeMsg.txt.gz"
    weeks = tda.read_edges(path, time=2, time_format="s", duration="7D", origin="2004-04-12")
    rows = pd.read_csv(path, sep=" ", names=["source", "target", "sent"])
    sent = pd.to_datetime(rows["sent"], unit="s")
    mondays = pd.date_range("2004-04-12", "2004-11-01", freq="7D")
    assert weeks.time.values.tolist() == mondays[1:].as_unit("ns").values.tolist()
    expected = [
        nx.from_pandas_edgelist(rows[sent.between(start, end, inclusive="left")])
        for start, end in pairwise(mondays)
    ]
    assert_same_diagrams(bars(weeks, "degree"), bars(expected, "degree"))
    cycles = tda.persistence(weeks, tda.GraphFiltration()).sel(homology=1)
    assert tda.describe(cycles, tda.TotalPersistence(essential=500)).dims == ("time",)


@pytest.mark.parametrize("text", ["", "source,target\n"])
def test_a_table_without_rows_is_told_from_a_faulty_one(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(tda.NoRowsError, match="has no edges"):
        tda.read_edges(tmp_path)
