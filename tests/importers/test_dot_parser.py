"""Each graph here is what Graphviz reads from the same text."""

import pytest

from soc_sim.errors import InputError
from soc_sim.importers import dot_parser as parser

# A node or an edge, then its `w` after a colon.
GRAPHS = [
    ("digraph { node [w=1]; a, b -> c }", "a:1 b:1 c:1 a>c b>c"),
    ("digraph { a, b [w=2] c }", "a:2 b:2 c"),
    ("digraph { -1 [w=2]; .5 [w=1]; -1 -> .5 }", "-1:2 .5:1 -1>.5"),
    ("digraph { subgraph s { node [w=7]; a } subgraph s { b } c }", "a:7 b:7 c"),
    ("digraph { subgraph s { a } node [w=3] subgraph s { a b } }", "a b:3"),
    ("digraph { { subgraph s { a } } subgraph s { b } -> c }", "a b c b>c"),
    ("digraph { a -> { b { c } } -> d [w=4] }", "a b c d a>b:4 a>c:4 b>d:4 c>d:4"),
    ("digraph { { a } [w=4] }", "a"),
    ("digraph { EDGE [w=5] { edge [w=6] a -> b } b -> c }", "a b c a>b:6 b>c:5"),
    ("digraph { a -> b [w=9] a -> b [w=1] }", "a b a>b:9 a>b:1"),
    ("strict digraph { a -> b [w=9] a -> b [w=1] edge [w=5] a -> b }", "a b a>b:1"),
    ("digraph { a -> b [key=k w=9] a -> b [key=k w=1] }", "a b a>b:1"),
    ('digraph "g" { "a" + "b" -> <ab2> ; "a\\\nb" [w=1][name=x] }', "ab:1 ab2 ab>ab2"),
    ('digraph { a:p:n -> "b#//":s /* c */ // d\n# e\n w = 3 }', "a b#// a>b#//"),
    ("digraph { é① -> 调度 }", "é① 调度 é①>调度"),
]


def parsed(folder, text):
    (folder / "g.dot").write_text(text, encoding="utf-8")
    return parser.parse_dot(folder / "g.dot")


@pytest.mark.parametrize(("text", "expected"), GRAPHS)
def test_a_graph_is_read_as_graphviz_reads_it(tmp_path, text, expected):
    (graph,) = parsed(tmp_path, text)
    edges = [(f"{edge.tail}>{edge.head}", edge) for edge in graph.edges.values()]
    found = [
        f"{name}:{each.attributes['w'].text}" if "w" in each.attributes else name
        for name, each in [*graph.root.nodes.items(), *edges]
    ]
    assert found == expected.split()


def test_nodes_edges_and_values_keep_their_lines(tmp_path):
    (graph,) = parsed(tmp_path, 'digraph {\n/*\n*/ a [label="x\ny",\nw=1]\nb\na -> b }')
    a, b = graph.root.nodes.values()
    found = (a, a.attributes["w"], b, *graph.edges.values())
    assert [each.place.line for each in found] == [3, 5, 6, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('digraph {\n"a }', ':2: this " is never closed'),
        ("digraph {\n/* a }", r":2: this /\* is never closed"),
        ("digraph {\na [label=<<b>] }", ":2: this < is never closed"),
        ("digraph {\na [w\n", r":3: the \[ on line 2 is never closed"),
        ("digraph { a }\n}", ":2: not valid DOT at '}'"),
        ("digraph {\na -- b }", ":2: not valid DOT at '--'"),
        ("digraph {\nnode -> b }", ":2: .*needs quotes"),
        ("digraph {\n" + "a " * 100 + "}", ":2: .*100 words"),
        ("digraph {\n{a b c d} -> {e f g} }", ":2: over 10 edges"),
    ],
)
def test_faults_and_limits_name_their_line(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(parser, "MAX_WORDS", 100)
    monkeypatch.setattr(parser, "MAX_EDGES", 10)
    with pytest.raises(InputError, match=message):
        parsed(tmp_path, text)
