"""Runs each page's python and bash blocks in order, in an empty directory.

A block with a title is written to a file of that name, and console blocks are not run.
"""

import importlib
import inspect
import re
import runpy
import shlex
import subprocess
import sys
from annotationlib import Format, get_annotations
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These run in a new interpreter and on all cores. The others reuse this one's imports and kernels.
FIRST_PAGES = ("README.md", "tutorial.md")
CODE_BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
REAL_DATA_PATTERN = re.compile(r"manchester|fazly|alfred|childes|xsl|rollins|human-|best-on")
API_PAGE = ROOT / "docs" / "reference" / "api.md"
PUBLIC_MODULES = [
    *(f"agentlex{suffix}" for suffix in ("", ".episodes", ".kernels", ".reporting")),
    "agentlex.environments.experiment",
    *(path.parent.name for path in sorted(ROOT.glob("plugins/*/__init__.py"))),
]

# Starting a process for each command would take minutes.
RUNNER = """
import contextlib, pathlib, subprocess, sys
from agentlex.cli import invoke

def run_command(words):
    if words[0] != "agentlex" or {"|", "&&"} & set(words):
        raise ValueError(f"Only agentlex commands are run, not {words}. Use a console block.")
    with contextlib.ExitStack() as stack:
        if ">" in words:
            file = stack.enter_context(open(words[-1], "w"))
            stack.enter_context(contextlib.redirect_stdout(file))
            words = words[:-2]
        assert invoke(words[1:]) == 0, words

def write_file(name, text):
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text, encoding="utf-8")

"""


def iter_statements(page):
    for language, title, code in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            yield f"write_file({title!r}, {code!r})"
        elif language == "python":
            yield code
        elif language == "bash":
            commands = (shlex.split(line, True) for line in code.replace("\\\n", "").splitlines())
            yield from (f"run_command({words})" for words in commands if words)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(iter_statements(page))], ids=lambda p: p.name
)
def test_the_examples_run(page, directory, monkeypatch, request):
    script = "\n".join(iter_statements(page))
    if REAL_DATA_PATTERN.search(script):
        request.getfixturevalue("real_data")
    (directory / "page.py").write_text(RUNNER + script, encoding="utf-8")
    if page.name in FIRST_PAGES:
        monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
        process = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
    else:
        sys.path.insert(0, str(directory))
        runpy.run_path(str(directory / "page.py"), run_name="__main__")


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", read_prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [
        page.name
        for page in PAGES[1:]
        if page.relative_to(ROOT).as_posix() not in read_prose(PAGES[0])
    ] == []


def iter_api_entries():
    """Yield the owner, name and parameter list (or "") of each entry of the API page.

    An entry is code in a row's first cell, or a `.member` of the latest class in any cell.
    """
    module = owner = None
    for line in API_PAGE.read_text(encoding="utf-8").splitlines():
        if line.startswith("## "):
            module = importlib.import_module(line[4:-1]) if line.endswith("`") else None
        elif line.startswith("| `"):
            first_cell, second_cell = (re.findall("`(.*?)`", x) for x in line.split(" | ")[:2])
            if module is None:
                package = importlib.import_module(first_cell[0])
                names = (re.fullmatch(r"(\w+)(.*)", code).groups() for code in second_cell)
                yield from ((package, *each) for each in names)
                continue
            for entry in first_cell + [code for code in second_cell if code.startswith(".")]:
                dot, name, parameters = re.fullmatch(r"(\.?)(\w+)(.*)", entry).groups()
                yield owner if dot else module, name, parameters
                if not dot:
                    owner = getattr(module, name, None)


def has_member(owner, name):
    """Instance attributes count if a class annotates or assigns them."""
    classes = [cls for cls in getattr(owner, "__mro__", ()) if "agentlex" in cls.__module__]
    return hasattr(owner, name) or any(
        name in get_annotations(cls, format=Format.STRING)
        or re.search(rf"self\.{name}\b.* = ", inspect.getsource(cls))
        for cls in classes
    )


def format_parameters(function):
    """Return the parameter list without `self` and annotations. A complex default is `...`."""
    function = getattr(function, "py_func", function)
    parameters = []
    for each in inspect.signature(function, annotation_format=Format.STRING).parameters.values():
        is_literal = isinstance(each.default, int | float | str | tuple | None)
        default = each.default if is_literal or each.default is each.empty else ...
        if each.name != "self":
            parameters.append(each.replace(annotation=each.empty, default=default))
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...").replace("'", '"')


def test_every_documented_name_exists():
    assert [entry for entry in iter_api_entries() if not has_member(*entry[:2])] == []


def test_documented_signatures_match_the_code():
    documented, expected = [], []
    for owner, name, parameters in iter_api_entries():
        if parameters or inspect.isfunction(getattr(owner, name, None)):
            documented.append(name + parameters)
            expected.append(name + format_parameters(getattr(owner, name)))
    assert documented == expected


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_every_public_name_is_documented(module_name):
    module = importlib.import_module(module_name)
    documented = {id(getattr(owner, name, None)) for owner, name, _ in iter_api_entries()}
    assert [name for name in module.__all__ if id(getattr(module, name)) not in documented] == []
