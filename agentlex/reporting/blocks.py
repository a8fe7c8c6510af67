"""What a section is made of. All text is plain, and the page escapes it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Paragraph:
    text: str
    small: bool = False


@dataclass(frozen=True, eq=False)
class Plot:
    """`name` becomes the file's name. A `wide` figure keeps its size, and scrolls if it must.

    `data` becomes its CSV file. By default, the plotted numbers are read from the figure.
    """

    name: str
    figure: Figure
    caption: str
    wide: bool = False
    data: pd.DataFrame | None = None


@dataclass(frozen=True)
class Table:
    """A row that is one string heads the rows below it. Columns after `text_columns` are numbers.

    `strong` has the indices of the rows whose last cell is bold. A `half` table may share its
    line with another, or with a figure. A phone leaves out the columns with `minor` headings.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[str] | str]
    caption: str = ""
    text_columns: int = 1
    strong: Collection[int] = ()
    half: bool = False
    minor: Collection[str] = ()


@dataclass(frozen=True)
class Code:
    """With a `file_name`, the page also offers the text as a download."""

    text: str
    file_name: str = ""


@dataclass(frozen=True)
class Folded:
    """Blocks that show when the reader opens them."""

    summary: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class WordSearch:
    """The searchable table of words. `page/words.js` reads `data`, and a page has only one."""

    data: Mapping[str, Any]


Block = Paragraph | Plot | Table | Code | Folded | WordSearch
