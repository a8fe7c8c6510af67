"""Figures of a grammar, a tree, vertical paths and a lattice. Layout is in inches, downwards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

import networkx as nx
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from agentlex.episodes import Frame, Grammar, Intention, Interpretation, Rule, Utterance
from agentlex.episodes.views import OutlineRow
from agentlex.plotting import style
from agentlex.plotting.fonts import add_fallback_fonts

_MAX_ROWS = 160
_MAX_LEVELS = 12
_MAX_RULE_PARTS = 10

# A character's width has room for glyphs that are rounded up to whole pixels.
_FONT_SIZE, _CHARACTER = 9, 0.078
_ROW, _GAP, _MARGIN, _INDENT = 0.2, 0.04, 0.1, 0.1
_COLUMN_WIDTH = style.WIDTH - 2 * _MARGIN
_MAX_LABEL_LENGTH, _TITLE_LENGTH, _MAX_TEXT_LINES = 64, 44, 3


class Box(NamedTuple):
    """A label. A `shade` from 0 to 1 gives it a box of that darkness."""

    text: str
    left: float
    top: float
    width: float
    height: float = _ROW
    shade: float | None = None


@dataclass
class Panel:
    title: str
    boxes: list[Box] = field(default_factory=list)
    edges: list[tuple[Box, Box, float]] = field(default_factory=list)

    @property
    def width(self) -> float:
        return max([_COLUMN_WIDTH, *(box.left + box.width for box in self.boxes)])

    @property
    def heading(self) -> str:
        return style.fit_label(self.title, int(_TITLE_LENGTH * self.width / _COLUMN_WIDTH), 3)

    @property
    def heading_height(self) -> float:
        return (self.heading.count("\n") + 1.5) * _ROW

    @property
    def height(self) -> float:
        bottom = max((box.top + box.height for box in self.boxes), default=0)
        return self.heading_height + bottom + 2 * _MARGIN


def lay_out_tree(title: str, lines: Sequence[OutlineRow]) -> Panel:
    """Time runs down one column. Each intention's box holds all the actions that it covers."""
    panel = Panel(title)
    if any(line.depth >= _MAX_LEVELS and not line.is_leaf for line in lines):
        lines = [line for line in lines if line.is_leaf or line.depth < _MAX_LEVELS]
        panel.title += f" (top {_MAX_LEVELS} levels)"
    if len(lines) > _MAX_ROWS:
        panel.title += f" (before action {lines[_MAX_ROWS].first})"
        lines = lines[:_MAX_ROWS]
    lefts, tops, labels = [min(line.depth, _MAX_LEVELS) * _INDENT for line in lines], [0.0], []
    for line, left in zip(lines, lefts, strict=True):
        text = f"{line.span}  {line.text}" if line.is_leaf else line.text
        labels += (wrapped := _wrap_text(text, left, tops[-1]))
        tops.append(tops[-1] + len(wrapped) * _ROW)
    for row, (line, left) in enumerate(zip(lines, lefts, strict=True)):
        later = range(row + 1, len(lines))
        end = next((index for index in later if lines[index].depth <= line.depth), len(lines))
        shade = 0 if line.is_leaf else 0.2 + 0.15 * (line.depth % 2)
        width, height = _COLUMN_WIDTH - left, tops[end] - tops[row]
        panel.boxes.append(Box("", left, tops[row], width, height, shade))
    panel.boxes += labels
    return panel


def lay_out_paths(
    utterances: Sequence[Utterance], paths: list[dict[Interpretation, float]]
) -> Panel:
    """Each utterance stands above its frames, from the root on, bluer with more weight."""
    panel, top = Panel("Vertical paths, weighed by the trained learner"), 0.0
    for count, ((words, at, *_), weights) in enumerate(zip(utterances, paths, strict=False)):
        if top > _MAX_ROWS * _ROW:
            panel.title += f" (first {count} utterances)"
            break
        panel.boxes += (wrapped := _wrap_text(f"{at}  “{' '.join(words)}”", 0, top))
        top, left = top + len(wrapped) * _ROW, 0.0
        heaviest = sorted(weights, key=weights.__getitem__)[-_MAX_LEVELS:]
        for reading in (reading for reading in weights if reading in heaviest):
            frame = style.fit_label(str(reading.frame), _count_characters(_COLUMN_WIDTH) - 5, 1)
            width = _measure_text(text := f"{frame} {weights[reading]:.2f}")
            if left and left + width > _COLUMN_WIDTH:
                top, left = top + _ROW + _GAP, 0.0
            panel.boxes.append(Box(text, left, top, width, shade=weights[reading]))
            left += width + _GAP
        top += _ROW + 2 * _GAP
    return panel


def _wrap_text(text: str, left: float, top: float) -> list[Box]:
    width = _COLUMN_WIDTH - left
    lines = style.fit_label(text, _count_characters(width), _MAX_TEXT_LINES).split("\n")
    return [Box(line, left, top + row * _ROW, width) for row, line in enumerate(lines)]


def paginate_panel(panel: Panel) -> list[Panel]:
    """Split a panel that is taller than a page above its unboxed labels, unless it has edges."""
    if panel.edges or panel.height <= style.MAX_HEIGHT:
        return [panel]
    bottom = max(box.top + box.height for box in panel.boxes)
    # The page's number may add a line to the heading.
    page_height = style.MAX_HEIGHT - panel.heading_height - _ROW - 2 * _MARGIN
    starts = [0.0]
    for previous, top in pairwise([*(b.top for b in panel.boxes if b.shade is None), bottom]):
        if top > starts[-1] + page_height:
            starts.append(previous)
    pages = []
    for number, (start, stop) in enumerate(pairwise([*starts, bottom]), 1):
        pages.append(page := Panel(f"{panel.title} ({number} of {len(starts)})"))
        for box in panel.boxes:
            top, end = max(box.top, start), min(box.top + box.height, stop)
            if end - top > _GAP:
                page.boxes.append(box._replace(top=top - start, height=end - top))
    return pages


def lay_out_lattice(title: str, levels: list[list[Intention]], lattice: nx.DiGraph) -> Panel:
    """Levels run from the root across. An edge is as thick as its share of the child."""
    shades = lattice.nodes(data="probability")
    texts = {n: f"{shades[n]:.3f} {_truncate(n.frame)} from {n.start}" for n in chain(*levels)}
    labels = [(depth, texts[node]) for depth, level in enumerate(levels) for node in level]
    lefts, widths = _size_columns(labels, 0.6)
    row_count, boxes = max(map(len, levels), default=0), {}
    for depth, level in enumerate(levels):
        for row, node in enumerate(level):
            top = (row + (row_count - len(level)) / 2) * 1.5 * _ROW
            boxes[node] = Box(texts[node], lefts[depth], top, widths[depth], _ROW, shades[node])
    edges = [
        (boxes[parent], boxes[child], share)
        for parent, child, share in lattice.subgraph(boxes).edges(data="share")
        if parent != child
    ]
    return Panel(title, list(boxes.values()), sorted(edges))


def draw_grammar(grammar: Grammar, max_rules: int = 40) -> Figure:
    """Draw the heaviest rules: each intention, with an edge to each way of carrying it out.

    An edge is as thick as the rule's share of the weight of its intention's rules.
    """
    totals: dict[str, float] = defaultdict(float)
    for rule in grammar.rules:
        totals[rule.head.action] += rule.weight
    heaviest = set(sorted(grammar.rules, key=lambda rule: -rule.weight)[:max_rules])
    by_head: dict[Frame, list[Rule]] = defaultdict(list)
    for rule in dict.fromkeys(rule for rule in grammar.rules if rule in heaviest):
        by_head[rule.head].append(rule)
    panel, top = Panel("Behaviour grammar"), 0.0
    if len(grammar.rules) > max_rules:
        panel.title += f": the {max_rules} heaviest of its {len(grammar.rules):,} rules"
    head_width = max(_measure_text(_truncate(head)) for head in by_head)
    for head, rules in by_head.items():
        head_box = Box(_truncate(head), 0, top, head_width, shade=_get_shade(head, grammar))
        panel.boxes.append(head_box)
        for rule in rules:
            share = rule.weight / totals[head.action]
            parts = [(_truncate(frame), _get_shade(frame, grammar)) for frame in rule.body]
            if len(parts) > _MAX_RULE_PARTS:
                parts[_MAX_RULE_PARTS - 1 :] = [("…", 0.0)]
            row = [Box(label := f"{share:.2f}", head_width + 0.6, top, _measure_text(label))]
            for text, shade in parts:
                left = row[-1].left + row[-1].width + _GAP
                row.append(Box(text, left, top, _measure_text(text), shade=shade))
            panel.boxes += row
            panel.edges.append((head_box, row[0], share))
            top += _ROW + _GAP
        top += 2 * _GAP
    return draw_panels([panel])


def _get_shade(frame: Frame, grammar: Grammar) -> float:
    """Visible actions are white, helpers light, and intentions dark."""
    return 0.15 if frame.is_helper else 0.45 * (frame.action in grammar.intentions)


@style.use_figure_style()
def draw_panels(panels: Sequence[Panel]) -> Figure:
    """Stack panels in one figure, and start another column where one would exceed a page."""
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    left = top = width = height = 0.0
    for panel in chain.from_iterable(map(paginate_panel, panels)):
        if top and top + panel.height > style.MAX_HEIGHT:
            left, top = width, 0.0
        _draw_panel(axes, panel, left + _MARGIN, top + _MARGIN)
        top += panel.height
        width, height = max(width, left + panel.width + 2 * _MARGIN), max(height, top)
    figure.set_size_inches(width := width or _MARGIN, height := height or _MARGIN)
    axes.set(xlim=(0, width), ylim=(height, 0))
    add_fallback_fonts(figure)
    return figure


def _draw_panel(axes: Axes, panel: Panel, x: float, y: float) -> None:
    axes.text(x, y, panel.heading, weight="bold", va="top")
    y += panel.heading_height
    for parent, child, share in panel.edges:
        xs = x + parent.left + parent.width, x + child.left
        ys = y + parent.top + _ROW / 2, y + child.top + _ROW / 2
        axes.plot(xs, ys, color="0.4", linewidth=0.3 + 2.5 * share, zorder=0)
    for text, left, top, width, height, shade in panel.boxes:
        if shade is not None:
            fill = colormaps["Blues"](0.85 * shade) if shade else "white"
            axes.add_artist(
                Rectangle((x + left, y + top), width, height, fc=fill, ec="0.6", lw=0.5)
            )
        if text:
            colour = "white" if shade is not None and shade > 0.7 else "black"
            position = x + left + _CHARACTER, y + top + _ROW / 2
            axes.text(
                *position, text, size=_FONT_SIZE, family="monospace", color=colour, va="center"
            )


def _truncate(value: object, max_length: int = _MAX_LABEL_LENGTH) -> str:
    return text if len(text := str(value)) <= max_length else f"{text[: max_length - 1]}…"


def _measure_text(text: str) -> float:
    return (style.count_columns(text) + 2) * _CHARACTER


def _count_characters(width: float) -> int:
    return int(width / _CHARACTER) - 2


def _size_columns(labels: list[tuple[int, str]], gap: float) -> tuple[list[float], list[float]]:
    """Return where each depth's column starts, then where the last one ends, and their widths."""
    widths = [0.0] * (max((depth for depth, _ in labels), default=-1) + 1)
    for depth, text in labels:
        widths[depth] = max(widths[depth], _measure_text(text))
    return [sum(widths[:depth]) + gap * depth for depth in range(len(widths) + 1)], widths
