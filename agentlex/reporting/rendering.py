"""Fills in the page's template. Every figure and download is embedded in the one file."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from agentlex.plotting.fonts import describe_missing_fonts, find_missing_characters
from agentlex.reporting.blocks import Block, Plot
from agentlex.reporting.figure_files import MAX_EMBEDDED_ROWS, RenderedPlot
from agentlex.reporting.study import Study

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_RUN = re.compile(f"{_RIGHT_TO_LEFT}+(?:[ \u200c\u200d]+{_RIGHT_TO_LEFT}+)*")


def render_page(
    study: Study,
    finding: str,
    sections: Mapping[str, Sequence[Block]],
    plots: Mapping[Plot, RenderedPlot],
) -> tuple[str, str]:
    """Return the page, and a note if no installed font has some of its characters."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"base64": _encode_base64, "isolate": _isolate_right_to_left}
    templates.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "sort_keys": True,
        "ensure_ascii": False,
    }
    script = "".join((_PAGE_DIRECTORY / n).read_text("utf-8") for n in ("page.js", "words.js"))
    render = partial(
        templates.get_template("report.html.jinja").render,
        results=study.results,
        learners=sum(len(each.learners) for each in study.cohorts),
        simulated=any(each.simulated for each in study.cohorts),
        finding=finding,
        sections=sections,
        plots=plots,
        max_rows=MAX_EMBEDDED_ROWS,
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
    )
    page = render(font_note="")
    figure_text = b"".join(each.files["svg"] for each in plots.values()).decode()
    if missing := find_missing_characters(page + figure_text):
        note = describe_missing_fonts(missing)
        return render(font_note=note), note
    return page, ""


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _isolate_right_to_left(text: object) -> Markup:
    """Escape `text`. A right-to-left word would otherwise reorder the numbers beside it."""
    return Markup(_RIGHT_TO_LEFT_RUN.sub(r"<bdi>\g<0></bdi>", str(escape(text))))
