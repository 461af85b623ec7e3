"""DOT text to nodes and edges, through pydot.

A quick scan comes first. pydot keeps no lines, reads `size=1e9` as 1, and takes twice as long
for each level of braces, so the scan notes lines, quotes such numbers, drops comments and
enforces the limits.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.util import module_from_spec
from itertools import product
from pathlib import Path
from typing import Any

from pydot import dot_parser
from pyparsing import ParseBaseException, ParserElement

from soc_sim.formats.files import read_text
from soc_sim.formats.importers.task_graph import MAX_EDGES
from soc_sim.formats.tree import Place

MAX_WORDS = 600_000
MAX_NESTING = 4

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(
    rf"""(?P<skipped>\s+|//[^\n]*|\#[^\n]*|/\*.*?\*/)
    |(?P<exponent>-?[0-9.]++[eE][+-]?[0-9]+\b)
    |(?P<word>{_QUOTED}|[\w.]+)
    |(?P<unclosed>"|/\*)
    |->|.""",
    re.VERBOSE | re.DOTALL,
)
_CUT_SHORT = "close it, or fetch the file again if it is cut short"

Attributes = dict[str, str]


@dataclass
class DotGraph:
    attributes: Attributes = field(default_factory=dict)
    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = field(default_factory=list)
    subgraphs: dict[str, dict[str, None]] = field(default_factory=dict)
    """The nodes of each named one, which a later statement may open again."""


class DotFile:
    def __init__(self, path: Path) -> None:
        self._source = str(path)
        self._lines: dict[tuple[str, ...], int] = {}
        text = "".join(self._scan(re.sub(r"\r\n?", "\n", read_text(path))))
        if not text.strip():
            raise self.place().error("the file is empty, apart from any comments")
        try:
            parsed = _grammar().parse_string(text, parse_all=True)
        except ParseBaseException as error:
            near = text[error.loc :].strip().partition("\n")[0][:40]
            problem = f"not valid DOT, in or after {near!r}; expected digraph {{ a -> b [size=1] }}"
            raise Place(self._source, error.lineno).error(problem) from None
        except (TypeError, AttributeError, AssertionError) as error:
            # An attribute such as `name` clashes with an argument of pydot's own.
            raise self.place().error(f"pydot cannot read this ({error}); rename that") from None
        self.graphs = []
        for dot in parsed:
            if dot.obj_dict["type"] != "digraph":
                raise self.place().error("this graph has no directions; write digraph and ->")
            self.graphs.append(graph := DotGraph(self._attributes(dot.obj_dict)))
            self._walk(dot.obj_dict, graph, {"graph": graph.attributes, "node": {}, "edge": {}})

    def place(self, *words: str) -> Place:
        """Where the words first follow each other, or else where the last one first is."""
        return Place(self._source, self._lines.get(words) or self._lines.get(words[-1:], 1))

    def _scan(self, text: str) -> Iterator[str]:
        position, line, cost, previous = 0, 1, 0, ""
        opened: list[tuple[str, int]] = []
        while token := _TOKEN.match(text, position):
            place = Place(self._source, line)
            piece = token[0] if token[0] != "<" else _html(text, position, place)
            position += len(piece)
            if token["unclosed"]:
                raise place.error(f"this {piece} is never closed; {_CUT_SHORT}")
            if token["word"] or token["exponent"] or piece[0] == "<":
                word = _unquoted(piece)
                self._lines.setdefault((word,), line)
                self._lines.setdefault((previous, word), line)
                previous = word
            depth = sum(bracket == "{" for bracket, _ in opened) - 1
            if piece in ("{", "["):
                opened.append((piece, line))
            elif piece in ("}", "]") and (
                not opened or opened.pop()[0] + piece not in ("{}", "[]")
            ):
                raise place.error(f"this {piece} closes nothing; check the brackets before it")
            if len(opened) > MAX_NESTING + 2 or depth > MAX_NESTING:
                raise place.error(f"subgraphs may nest {MAX_NESTING} deep; flatten them")
            cost += 2 ** max(depth, 0) * bool(
                token["word"] or token["exponent"] or piece[0] in "<{["
            )
            if cost > MAX_WORDS:
                raise place.error(
                    f"a DOT file may hold {MAX_WORDS:,} words, each counted twice for every "
                    "subgraph around it; use WfFormat, or from_networkx in Python"
                )
            line += piece.count("\n")
            in_list = bool(opened) and opened[-1][0] == "["
            if token["skipped"]:
                yield "\n" * piece.count("\n") or " "
            elif token["exponent"]:
                yield f'"{piece}"'
            else:
                yield "," if in_list and piece == ";" else piece
        if opened:
            bracket, start = opened[-1]
            problem = f"the {bracket} on line {start} is never closed"
            raise Place(self._source, line).error(f"{problem}; {_CUT_SHORT}")

    def _walk(
        self, scope: Mapping[str, Any], graph: DotGraph, defaults: dict[str, Attributes]
    ) -> list[str]:
        """Gives the nodes that the scope mentions. Defaults hold from their statement on."""
        members: dict[str, None] = {}
        if scope["type"] == "subgraph" and scope["name"]:
            members = graph.subgraphs.setdefault(_unquoted(scope["name"]), members)

        def mention(end: Any) -> list[str]:
            if isinstance(end, str):
                names = [_node_name(end)]
                graph.nodes.setdefault(names[0], dict(defaults["node"]))
            else:
                names = self._walk(end, graph, {key: dict(defaults[key]) for key in defaults})
            members.update(dict.fromkeys(names))
            return names

        statements = [
            (kind, statement)
            for kind in ("nodes", "edges", "subgraphs")
            for group in scope[kind].values()
            for statement in group
        ]
        for kind, statement in sorted(statements, key=lambda entry: entry[1]["sequence"]):
            attributes = self._attributes(statement)
            if kind == "subgraphs":
                mention(statement)
            elif kind == "edges":
                parents, children = map(mention, statement["points"])
                if len(graph.edges) + len(parents) * len(children) > MAX_EDGES:
                    raise self.place(parents[0]).error(f"over {MAX_EDGES:,} edges; split the graph")
                attributes = defaults["edge"] | attributes
                graph.edges += [(*ends, attributes) for ends in product(parents, children)]
            elif statement["name"] in defaults:
                defaults[statement["name"]].update(attributes)
            else:
                graph.nodes[mention(statement["name"])[0]].update(attributes)
        return list(members)

    def _attributes(self, statement: Mapping[str, Any]) -> Attributes:
        attributes = {}
        for key, value in statement["attributes"].items():
            if value is None:
                raise self.place(_unquoted(key)).error(
                    f"{key!r} has no value; write key=value, and numbers with a decimal point, "
                    "no thousands separator and no unit"
                )
            attributes[_unquoted(key).casefold()] = _unquoted(value)
        return attributes


@cache
def _grammar() -> ParserElement:
    """Our own copy of pydot's, without its search for comments, which takes most of its time."""
    grammar: ParserElement = _afresh(dot_parser).GraphParser.parser
    for element in list(grammar.visit_all()):
        element.ignoreExprs = []
    return grammar


def _afresh(module: Any) -> Any:
    copy = module_from_spec(module.__spec__)
    module.__spec__.loader.exec_module(copy)
    return copy


def _html(text: str, start: int, place: Place) -> str:
    depth = 0
    for bracket in re.compile("[<>]").finditer(text, start):
        depth += 1 if bracket[0] == "<" else -1
        if not depth:
            return text[start : bracket.end()]
    raise place.error(f"this < is never closed; {_CUT_SHORT}")


def _unquoted(word: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word.startswith('"') else word


def _node_name(end: str) -> str:
    """Without its port."""
    quoted = re.match(_QUOTED, end, re.DOTALL)
    return _unquoted(quoted[0]) if quoted else end.partition(":")[0]
