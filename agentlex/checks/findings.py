"""What a check is, and what checking finds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

lazy import pandas as pd

from agentlex.errors import AgentlexError

Status = Literal["ok", "FAILED", "skipped"]


class ContractViolation(Exception):
    """A check has found the contract broken. A `fix` replaces the check's usual advice."""

    def __init__(self, problem: str, fix: str = "") -> None:
        super().__init__(problem)
        self.fix = fix


class SkipCheck(Exception):
    """A check waits for another to pass, or does not apply for the reason in its message."""


class Check(NamedTuple):
    """`test(subject)` raises to fail. It is run only if the checks that it `needs` have passed."""

    name: str
    fix: str
    test: Callable[[Any], None]
    needs: tuple[Check, ...]
    is_fatal: bool = False
    """Whether it is unsafe to run the plugin again once this check has failed."""


def define_check(name: str, fix: str, *needs: Check) -> Callable[[Callable[[Any], None]], Check]:
    return lambda test: Check(name, fix, test, needs)


class Finding(NamedTuple):
    check: str
    status: Status
    problem: str = ""
    fix: str = ""


@dataclass(frozen=True)
class PluginReport:
    """One plugin's findings, and `figures` on its speed and on how well it learns."""

    kind: str
    name: str
    findings: list[Finding]
    figures: dict[str, str] = field(default_factory=dict)

    def format_lines(self) -> list[tuple[str, str]]:
        """Return each line's status, if it has one, and its text."""
        lines = [("", f"The {self.kind} {self.name}")]
        for check, status, problem, fix in self.findings:
            lines.append((status, f"  {status:8} {check}"))
            if status == "FAILED":
                lines += [("", f"{'':11}{line}") for line in (*problem.split("\n"), f"Fix: {fix}")]
            elif problem:
                lines.append(("", f"{'':11}{problem}"))
        return lines + [("", f"  {label}: {figure}") for label, figure in self.figures.items()]


@dataclass(frozen=True, repr=False)
class CheckReport:
    """What `check` found, for each plugin that it was given."""

    plugin_reports: list[PluginReport]

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return [f.check for e in self.plugin_reports for f in e.findings if f.status == "FAILED"]

    def table(self) -> pd.DataFrame:
        """Return a row for each plugin and check."""

        rows = [(e.kind, e.name, *finding) for e in self.plugin_reports for finding in e.findings]
        return pd.DataFrame(rows, columns=["kind", "name", *Finding._fields])

    def format_lines(self) -> list[tuple[str, str]]:
        lines = [line for each in self.plugin_reports for line in (*each.format_lines(), ("", ""))]
        total = sum(len(each.findings) for each in self.plugin_reports)
        reasons = [
            f.problem for e in self.plugin_reports for f in e.findings if f.status == "skipped"
        ]
        if self.failed:
            skipped = reasons.count("")
            waiting = f", and {skipped} wait for those to pass" if skipped else ""
            return [*lines, ("FAILED", f"{len(self.failed)} of {total} checks failed{waiting}.")]
        exempt = f" Skipped, as not applicable: {len(reasons)}." if reasons else ""
        return [*lines, ("ok", f"All {total - len(reasons)} checks passed.{exempt}")]

    def __repr__(self) -> str:
        return "\n".join(text for _, text in self.format_lines())


class CheckError(AgentlexError, AssertionError):
    """A plugin breaks its contract. The message is the whole `report`."""

    def __init__(self, report: CheckReport) -> None:
        super().__init__(report)
        self.report = report
