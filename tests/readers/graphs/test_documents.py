import networkx as nx
import numpy as np
import pytest

import tdaflow as tda
from tests.filtrations.graphs.oracles import valued
from tests.strategies import assert_same_diagrams

FORMATS = {"graphml": (nx.write_graphml, tda.read_graphml), "gml": (nx.write_gml, tda.read_gml)}
GRAPHS = [
    nx.Graph(nx.relabel_nodes(graph, lambda v: f'é <{v}> & "x"'), label=f"c{i % 2}", mass=i / 2)
    for i, n in enumerate((8, 0, 30, 1, 12))
    for graph in [valued(nx.gnm_random_graph(n, 2 * n, seed=n), n)]
]


def bars(graphs, by="degree"):
    return tda.persistence(graphs, tda.GraphFiltration(by)).to_list()


def graphml(body, head=""):
    return f'{head}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{body}</graphml>'


@pytest.mark.parametrize("suffix", ["graphml", "gml", "graphml.gz", "gml.bz2"])
@pytest.mark.parametrize("pattern", ["", "*"])
def test_files_give_the_graphs_that_were_written(tmp_path, suffix, pattern, either_way):
    write, read = FORMATS[suffix.split(".")[0]]
    for index, graph in enumerate(GRAPHS):
        write(graph, tmp_path / f"g{index}.{suffix}")
    graphs = read(tmp_path / pattern)
    assert graphs.graph.values.tolist() == ["g0", "g1", "g2", "g3", "g4"]
    assert graphs.label.values.tolist() == ["c0", "c1", "c0", "c1", "c0"]
    assert graphs.mass.values.tolist() == [0, 0.5, 1, 1.5, 2]
    for by in ("degree", "height", "weight"):
        assert_same_diagrams(bars(graphs, by), bars(GRAPHS, by))
    assert (graphs.digests().values == tda.GraphCollection.from_list(GRAPHS).digests().values).all()


@pytest.mark.parametrize("pattern", ["", "**/*.gml", "*/g.gml"])
def test_labels_stay_the_same_when_files_are_added(tmp_path, pattern):
    for folder, labels in (("may", ["may/g"]), ("june", ["june/g", "may/g"])):
        (tmp_path / folder).mkdir()
        nx.write_gml(GRAPHS[0], tmp_path / folder / "g.gml")
        assert tda.read_gml(tmp_path / pattern).graph.values.tolist() == labels


def test_graphml_with_defaults_nesting_markup_and_several_graphs(tmp_path, either_way):
    (tmp_path / "two.graphml").write_text(
        graphml("""
        <key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
        <key id="art" for="node" yfiles.type="nodegraphics"/>
        <graph id="first" edgedefault="directed">
          <edge source="a" target="b"/><edge source="b" target="a"/>
          <node id="a"><data key="art"><y:S xmlns:y="y"><y:node>A</y:node></y:S></data></node>
          <node id="b"><port name="p"/><graph><node id="c"/></graph></node>
          <edge source="b" target="c"><data key="w"> 5 </data></edge><edge source="c" target="a"/>
        </graph>
        <graph id="second"><node id="a"/></graph>""")
    )
    graphs = tda.read_graphml(tmp_path / "two.graphml")
    assert graphs.graph.values.tolist() == ["two/first", "two/second"]
    assert_same_diagrams(bars(graphs, "weight"), [[(2, np.inf)], [(5, np.inf)], [(0, np.inf)], []])


def test_gml_with_comments_nested_lists_and_brackets_in_strings(tmp_path):
    (tmp_path / "a.gml").write_text("""Creator "me" # graph [
        graph[ directed 1 label "a ] &amp; # b"
          node [ id 7 graphics [ id 1 x 2.5 ] ] node [ id "n" ]
          edge [ source 7 target "n" value -1.5E+2 ] ] # the end""")
    graphs = tda.read_gml(tmp_path / "a.gml")
    assert {name: graphs[name].item() for name in graphs.coords} == {
        "graph": "a",
        "label": "a ] & # b",
    }
    assert_same_diagrams(bars(graphs, "value"), [[(-150, np.inf)], []])


@pytest.mark.parametrize("suffix", ["graphml", "gml", "graphml.gz"])
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path, suffix):
    write, read = FORMATS[suffix.split(".")[0]]
    path = tmp_path / f"cut.{suffix}"
    write(GRAPHS[0], path)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 2, 23):
        path.write_bytes(whole[:length])
        with pytest.raises(tda.InputError, match=f"cut.{suffix}"):
            read(path)


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("graphml", graphml('<graph><edge source="a" target="b"/></graph>'), "ends at 'a', which"),
        ("graphml", graphml('<graph><node id="a"/>\n<node id="a"/></graph>'), "id 'a', in line 2"),
        ("graphml", graphml('<graph><data key="k">1</data></graph>'), "key 'k' is not declared"),
        ("graphml", graphml("<graph><hyperedge/></graph>"), "hyperedge"),
        ("graphml", graphml('<key id="k" attr.type="int"><default>x</default></key>'), "is 'x'"),
        ("graphml", graphml("<graph>&e;</graph>", '<!DOCTYPE g [<!ENTITY e "x">]>'), "entity 'e'"),
        ("graphml", graphml("<graph/>", '<!DOCTYPE g [<!ENTITY e SYSTEM "a.txt">]>'), "entity 'e'"),
        ("graphml", "<html/>", "holds no graph"),
        ("gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "ends at 2, which is not"),
        ("gml", "graph [ node [ id 1 ]\nedge [ source 1 ] ]", "its target, in line 2"),
        ("gml", "graph [ node [ id 1 x 1,5 ] ]", "x is '1,5', not a number"),
        ("gml", "graph [ ] ]", "out of place"),
    ],
)
def test_an_inconsistent_file_is_named_with_its_problem(tmp_path, suffix, text, message):
    (tmp_path / f"bad.{suffix}").write_text(text)
    with pytest.raises(tda.InputError, match=f"bad.{suffix} .*{message}"):
        FORMATS[suffix][1](tmp_path)


@pytest.mark.parametrize("other", [nx.path_graph(3), nx.star_graph(3)], ids=["size", "edges"])
def test_a_file_that_changes_after_the_survey_is_noticed(tmp_path, streamed, other):
    nx.write_gml(nx.path_graph(4), tmp_path / "g.gml")
    graphs = tda.read_gml(tmp_path)
    nx.write_gml(other, tmp_path / "g.gml")
    with pytest.raises(tda.InputError, match=r"g\.gml changed while it was being read"):
        graphs.digests().compute()
