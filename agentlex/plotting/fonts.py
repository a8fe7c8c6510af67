"""Finds installed fonts for the characters that a figure's own font lacks.

Matplotlib shapes text and orders right-to-left scripts itself. It takes each glyph from the first
font of a family list that has it, but does not look for such a font.
"""

import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from matplotlib import font_manager, get_data_path
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
lazy from fontTools import subset

_DEFAULT_FONT = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
_CJK_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO")
_MAX_LISTED_CHARACTERS = 5
_LAYOUT_TABLES = ["GSUB", "GPOS", "GDEF", "MATH", "kern"]


def add_fallback_fonts(figure: Figure) -> set[str]:
    """Add the fonts that the figure's text needs. Return the characters that no font has."""
    for axes in figure.axes:
        # A categorical axis has no tick text until its labels are requested.
        for axis in (axes.xaxis, axes.yaxis):
            if axis.have_units():
                axis.get_ticklabels()
    missing: set[str] = set()
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            own_font = font_manager.findfont(text.get_fontproperties())
            families, absent = _find_fonts(_select_absent(text.get_text(), _open_font(own_font)))
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
            missing |= absent
    return missing


def find_missing_characters(text: str) -> set[str]:
    """Return the characters of `text` that no installed font has."""
    return _find_fonts(_select_absent(text, _open_font(_DEFAULT_FONT)))[1]


def describe_missing_fonts(characters: Collection[str]) -> str:
    """Name the Noto fonts that have `characters`."""
    letters = [each for each in characters if each.isalpha()]
    scripts = {unicodedata.name(each, "CJK").split()[0].split("-")[0] for each in letters}
    names = {"CJK" if each in _CJK_SCRIPTS else each.title() for each in scripts} or {"Symbols 2"}
    examples = ", ".join(
        f"{each} (U+{ord(each):04X})" for each in sorted(characters)[:_MAX_LISTED_CHARACTERS]
    )
    if len(characters) > _MAX_LISTED_CHARACTERS:
        examples += f" and {len(characters) - _MAX_LISTED_CHARACTERS:,} more"
    fonts = " and ".join(f"Noto Sans {name}" for name in sorted(names))
    return f"No font was found for {examples}. Where they show as boxes, install {fonts}."


@contextmanager
def drop_layout_tables() -> Iterator[None]:
    """Leave a font's shaping rules out of a PDF file, whose text is already shaped.

    Subsetting them takes longer than drawing a figure, and Matplotlib has no option for it.
    """
    tables = getattr(subset.Options, "_drop_tables_default", [])
    tables += _LAYOUT_TABLES
    try:
        yield
    finally:
        del tables[-len(_LAYOUT_TABLES) :]


def _select_absent(text: Collection[str], font: FT2Font) -> frozenset[str]:
    return frozenset(c for c in set(text) if c.isprintable() and not font.get_char_index(ord(c)))


@cache
def _open_font(path: str) -> FT2Font:
    return FT2Font(path)


@cache
def _find_fonts(characters: frozenset[str]) -> tuple[list[str], set[str]]:
    """Return the families that have some of `characters`, and the characters that are left."""
    families = []
    for path in _list_font_files() if characters else ():
        try:
            font = FT2Font(path)
            absent = _select_absent(characters, font)
            # A "last resort" font has a placeholder for every character.
            if absent != characters and not font.get_char_index(0x10FFFD):
                families.append(_register_font(path))
                characters = absent
        except OSError, RuntimeError:
            continue  # The file is damaged, or has bitmaps and no outlines.
        if not characters:
            break
    return families, set(characters)


@cache
def _register_font(path: str) -> str:
    """Matplotlib's cached list of fonts lacks any that was installed after it was made."""
    font_manager.fontManager.addfont(path)
    return _open_font(path).family_name


@cache
def _list_font_files() -> list[str]:
    def rank_file(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return "sans" not in name, "regular" not in name, name

    return [_DEFAULT_FONT, *sorted(font_manager.findSystemFonts(), key=rank_file)]
