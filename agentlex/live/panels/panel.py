"""The content of one panel. All of its strings are shown as text."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO

from matplotlib.figure import Figure

from agentlex.errors import InputError
from agentlex.plotting import style
from agentlex.plotting.fonts import add_fallback_fonts

MAX_ROW_COUNT = 12
_MAX_FEATURE_COUNT = 5


@dataclass(frozen=True)
class Panel:
    """What `panel.vue` draws: an image, a table and a caption, each optional."""

    caption: str = ""
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    image: str = ""
    is_wide: bool = False
    """Whether the image keeps its size and scrolls, where it would otherwise shrink."""


def build_word_panel(
    caption: str, headings: list[str], words: Sequence[str], build_row: Callable[[str], list[str]]
) -> Panel:
    """A word that is unknown or ambiguous at this step gets the reason in place of its meaning."""
    rows = []
    for word in words[:MAX_ROW_COUNT]:
        try:
            rows.append(build_row(word))
        except InputError as error:
            cells = {"Word": word, "Meaning": str(error)}
            rows.append([cells.get(heading, "") for heading in headings])
    if len(words) > MAX_ROW_COUNT:
        caption += f" These are the first {MAX_ROW_COUNT} of {len(words):,} words."
    return Panel(caption, headings, rows)


@style.use_figure_style()
def encode_figure(figure: Figure) -> str:
    """Return a data URL. A browser runs no script in an SVG file that is shown as an image."""
    add_fallback_fonts(figure)
    figure.savefig(file := BytesIO(), format="svg", dpi=150)
    return f"data:image/svg+xml;base64,{b64encode(file.getvalue()).decode()}"


def format_meaning(meaning: Mapping[str, float]) -> str:
    """List the strongest features of a meaning that is sorted by weight."""
    return join_names([f"{name}\N{NO-BREAK SPACE}{weight:.3g}" for name, weight in meaning.items()])


def join_names(names: Sequence[str], max_count: int = _MAX_FEATURE_COUNT) -> str:
    rest = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + rest
