"""Reads a network from a GraphML or edge-list file."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

lazy import networkx as nx

from agentlex.core.rows import Rows
from agentlex.errors import InputError
from agentlex.io.tables import parse_float
from agentlex.io.text import get_format_suffix, read_text
from agentlex.io.workbooks import WORKBOOK_SUFFIXES, read_worksheets
from agentlex.populations.networks import list_neighbours

_MAX_LINE_CHARACTERS = 10_000
_DIRECTED_HEADER = ("speaker", "hearer")
_HEADERS = [
    _DIRECTED_HEADER,
    *(("source", "target"), ("from", "to"), ("node1", "node2"), ("ego", "alter"), ("v1", "v2")),
    ("var1", "var2"),
]
# With those that R gives an adjacency matrix in long form, where most rows are 0.
_WEIGHT_COLUMNS = ("weight", "weights", "value", "freq", "frequency", "count", "strength")


def read_network(path: Path, encoding: str | None, ignore_weights: bool) -> Rows:
    """Return each node's neighbours. An edge of weight 0 is no edge."""
    is_workbook = get_format_suffix(path) in WORKBOOK_SUFFIXES
    text = _read_only_worksheet(path) if is_workbook else read_text(path, encoding=encoding)
    if text.lstrip().startswith("<"):
        try:
            graph = nx.parse_graphml(text)
        except (nx.NetworkXException, SyntaxError, ValueError, KeyError) as error:
            raise InputError(f"{path}: not valid GraphML ({error}). Export it again.") from None
    else:
        graph = _read_edge_list(path, text)
    if not graph:
        raise InputError(f"{path}: there are no edges. Write two node names on each line.")
    edges = [edge for edge in graph.edges(data="weight", default=1) if edge[0] != edge[1]]
    graph.remove_edges_from([edge[:2] for edge in edges if edge[2] == 0])
    if len({weight for *_, weight in edges} - {0}) > 1 and not ignore_weights:
        raise InputError(
            f"{path}: its edges have unequal weights, and a speaker picks each neighbour equally "
            "often. Set ignore_weights = true, or keep only the edges that count."
        )
    return list_neighbours(graph)


def _read_only_worksheet(path: Path) -> str:
    sheets = {name: text for name, text in read_worksheets(path).items() if text.strip()}
    if len(sheets) > 1:
        raise InputError(
            f"{path}: it has the worksheets {', '.join(map(repr, sheets))}. "
            "Hide all but the edge list."
        )
    return "".join(sheets.values())


def _read_edge_list(path: Path, text: str) -> nx.Graph:
    """A row has two nodes and perhaps a weight, unless a header names its columns."""
    rows = list(_iter_rows(path, text))
    graph, columns, width = nx.Graph(), [0, 1, 2], None
    for index, (_, cells) in enumerate(rows[:10]):
        names = [cell.lower() for cell in cells]
        if header := next((pair for pair in _HEADERS if set(pair) <= set(names)), None):
            graph = nx.DiGraph() if header == _DIRECTED_HEADER else graph
            columns = [names.index(n) for n in (*header, *_WEIGHT_COLUMNS) if n in names][:3]
            rows, width = rows[index + 1 :], len(cells)
            break
    for number, cells in rows:
        source, target, weight, *_ = [cells[i] for i in columns if i < len(cells)] + ["", "", ""]
        if not (source and target and len(cells) == (width or min(len(rows[0][1]), 3))):
            raise InputError(
                f"{path}, line {number}: expected two nodes and perhaps a weight, as on the other "
                "lines. Write one edge on each line, or add the header source,target."
            )
        if not (value := parse_float(weight.replace(",", ".") or "1")) >= 0:
            raise InputError(
                f"{path}, line {number}: the weight is {weight!r:.40}. Give a number of 0 or more, "
                "or add the header source,target to name the columns."
            )
        # An edge may be listed from both ends, and their order must not matter.
        previous = graph.get_edge_data(source, target, {"weight": 0})["weight"]
        graph.add_edge(source, target, weight=max(value, previous))
    return graph


def _iter_rows(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > _MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number}: the line is over the limit of {_MAX_LINE_CHARACTERS:,} "
                "characters. Write one edge on each line."
            )
        # NetworkX writes an edge's attributes as a Python dict, of which only the weight counts.
        line = re.sub(r"\{.*?(?:'weight': ([^,}]+).*)?\}$", r"\1", line.strip()).strip()
        if line.strip(",; \t") and not line.startswith(("#", "%", "sep=")):
            unquoted = re.sub(r'"[^"]*"', "", line)
            separator = next((each for each in "\t;," if each in unquoted), " ")
            (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
            yield number, [cell.strip() for cell in cells]
