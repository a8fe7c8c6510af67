"""`python -m benchmarks` rewrites the performance page. Name modules to measure only those."""

import importlib
import os
import platform
import re
import sys
import time
import warnings
from dataclasses import astuple
from pathlib import Path
from types import ModuleType

from agentlex.errors import InputWarning

PAGE_PATH = Path(__file__).parents[1] / "docs" / "reference" / "performance.md"
FIRST_MODULES = ["scene_learners", "whole_run", "large_cohorts"]
LAST_MODULES = ["growth", "commands", "start_up"]
DEFAULT_HEADER = ("Job", "agentlex", "Compared with", "Ratio")
INTRODUCTION = """\
# Performance

Each ratio was measured side by side in one run, on {machine}.
Ratios differ between processors, some twofold. Kernels were compiled beforehand unless a row says
otherwise. This command writes the page, given the [real data](../guides/data.md) in `AGENTLEX_DATA`
and the baselines' directory in `AGENTLEX_REFERENCE`. To measure some sections only, add the names
of their modules in `benchmarks/`.

```console
pip install --group benchmarks -e ".[cluster,data]" && python -m benchmarks
```
"""


def describe_machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    match = cpu_info.exists() and re.search(r"model name\s*: (.*)", cpu_info.read_text())
    processor = match[1] if match else platform.machine()
    return f"{os.cpu_count()} cores ({processor}) with Python {platform.python_version()}"


def measure_section(benchmark: ModuleType) -> str:
    start = time.perf_counter()
    header = getattr(benchmark, "HEADER", DEFAULT_HEADER)
    lines = [f"## {benchmark.TITLE}", "", (benchmark.__doc__ or "").strip(), ""]
    lines += [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    for row in benchmark.measure_rows():
        lines.append(f"| {' | '.join(astuple(row))} |")
        print(lines[-1], flush=True)
    print(f"{benchmark.__name__} took {time.perf_counter() - start:.0f} s", flush=True)
    return "\n".join(lines) + "\n"


def write_page(selected_names: list[str]) -> None:
    names = {path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"harness"}
    if unknown_names := set(selected_names) - names:
        sys.exit(f"No benchmark is named {min(unknown_names)}. Use {', '.join(sorted(names))}.")
    order = [*FIRST_MODULES, *sorted(names - {*FIRST_MODULES, *LAST_MODULES}), *LAST_MODULES]
    benchmarks = {name: importlib.import_module(f"benchmarks.{name}") for name in order}
    texts = re.split(r"\n(?=## )", PAGE_PATH.read_text("utf-8")) if PAGE_PATH.exists() else []
    sections = {text.partition("\n")[0].removeprefix("## "): text for text in texts}
    introduction = INTRODUCTION.format(machine=describe_machine())
    for name in selected_names or order:
        sections[benchmarks[name].TITLE] = measure_section(benchmarks[name])
        # Written after each section, so that an interrupted run keeps the finished ones.
        body = [sections[each.TITLE] for each in benchmarks.values() if each.TITLE in sections]
        PAGE_PATH.write_text("\n".join([introduction, *body]), "utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)
    write_page(sys.argv[1:])
