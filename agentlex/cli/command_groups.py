"""Lists the commands in `--help` under headings, in the order in which a study uses them."""

from typing import Any, override

from typer.core import TyperGroup

COMMAND_GROUPS = {
    "Run a scenario": ("list", "run", "serve"),
    "Read the results": ("compare", "report", "explain", "export", "grammar"),
    "Write your own learner": ("new", "check"),
    "Compare with people": ("fit", "validate", "mask", "mask-score"),
    "Plan and analyse a study": ("power", "regress", "sensitivity", "simulate", "recover"),
    "Get data": ("fetch", "corpus"),
}
_MAX_SUMMARY_LENGTH = 160


class GroupedCommands(TyperGroup):
    @override
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in COMMAND_GROUPS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(_MAX_SUMMARY_LENGTH))
                for name in names
                if name in self.commands
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)
