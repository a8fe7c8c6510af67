"""The closing summary of `recover`."""

from agentlex.cli.terminal import create_console, create_table, escape_control_characters
from agentlex.fitting.recovery import Recovery

_MIN_WIN_RATE = 0.8


def print_recovery(recovery: Recovery) -> None:
    console, parameters, models = create_console(), recovery.parameters, recovery.models
    if len(parameters):
        headings = "people", "true", "mean fit", "RMSE", "interval width", "covered"
        table = create_table(
            "Parameter recovery, with 95% intervals", ["cohort", "parameter"], headings
        )
        for (cohort, name), rows in parameters.groupby(["cohort", "parameter"], sort=False):
            for row in rows.itertuples():
                numbers = (
                    f"{x:.3g}" for x in (row.true, row.estimate, row.rmse, row.interval_width)
                )
                covered = f"{round(row.coverage * row.fits)}/{row.fits}"
                table.add_row(
                    escape_control_characters(cohort),
                    name,
                    str(row.participants),
                    *numbers,
                    covered,
                )
        console.print(table)
    names = list(map(escape_control_characters, models["fitted"].unique()))
    if len(names) > 1:
        title = "Model recovery: the share of studies in which a cohort has the lowest BIC"
        table = create_table(title, ["simulated by"], ["people", *names])
        for (size, name), rows in models.groupby(["participants", "generating"], sort=False):
            table.add_row(
                escape_control_characters(name), str(size), *(f"{x:.2f}" for x in rows["wins"])
            )
        console.print(table)
        own = models[models["generating"] == models["fitted"]].groupby("participants")["wins"].min()
        sizes = own.index[own >= _MIN_WIN_RATE]
        count = recovery.fits["repeat"].max()
        claim = f"every cohort wins at least {_MIN_WIN_RATE:.0%} of its own studies ({count} each)"
        console.print(
            f"With {sizes[0]:,} participants, {claim}."
            if len(sizes)
            else f"At none of these sizes is it true that {claim}. Try more --participants."
        )
    console.print(
        "The people are simulated, and follow their model exactly. Real people will need more data."
    )
