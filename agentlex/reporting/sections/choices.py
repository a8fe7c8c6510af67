"""How well each cohort predicts people's choices, and for whom."""

from collections.abc import Iterator

import pandas as pd

from agentlex.fitting import summary_text
from agentlex.plotting import style
from agentlex.reporting import fit_blocks
from agentlex.reporting.blocks import Block, Folded, Paragraph, Plot, Table
from agentlex.reporting.sections.behaviour import build_behaviour_blocks
from agentlex.reporting.study import MAX_PLOTTED_COHORTS, Study
from agentlex.results.reading import Results

_MAX_LISTED_PARTICIPANTS = 3000
_RANKING_CAPTION = (
    "Log loss is in nats per response. The regression is a conditional logit on each person's "
    "earlier trials and choices. PXP is the protected exceedance probability: that more people "
    "follow this model than any other. A gap has a 95% paired interval over participants."
)


def _is_applicable(results: Results) -> bool:
    return results.has_table("likelihoods", "participant", "log_likelihood")


def describe_finding(study: Study) -> str | None:
    results = study.results
    if not (_is_applicable(results) and "fits" in results.tables):
        return None
    fits, controls = results.table("fits"), results.table("controls")
    column, name = summary_text.get_objective(fits)
    if (count := fits["data"].nunique()) > 1:
        winners = fits.loc[fits.groupby("data")[column].idxmin(), "family"].value_counts()
        return (
            f"“{winners.index[0]}” has the lowest {name} on {winners.iloc[0]} of {count} data sets."
        )
    best, *others = (row for _, row in summary_text.rank_with_controls(fits, None).iterrows())
    digits, losses = 0 if column == "bic" else 3, controls.set_index("control")
    sentence = (
        f"“{best['cohort']}” {'predicts people best, with' if others else 'has'} a {name} of "
        f"{best[column]:.{digits}f} over {best['participants']:,} "
        f"participant{'s' * bool(best['participants'] != 1)}"
    )
    if others:
        sentence += f", against {others[0][column]:.{digits}f} for “{others[0]['cohort']}”"
        sentence += "" if others[0]["behind_low"] > 0 else ", a gap that could be chance"
    loss = losses[summary_text.get_loss_column(fits)]
    return (
        f"{sentence}. Chance has a log loss of {loss['chance']:.3f}, and a regression "
        f"{loss['regression']:.3f}."
    )


def build_blocks(study: Study) -> Iterator[Block]:
    results = study.results
    if not _is_applicable(results):
        return
    if "fits" not in results.tables:
        yield Paragraph(
            "These predictions are at the scenario's values. agentlex fit finds better ones."
        )
        yield from map(Paragraph, summary_text.iter_run_warnings(results))
        by_source: dict[str, list[str]] = {}
        for name, cohort in results.manifest["cohorts"].items():
            by_source.setdefault(str(cohort["source"]), []).append(name)
        for number, names in enumerate(by_source.values(), 1):
            yield from build_behaviour_blocks(study, str(number), names)
        return
    fits, controls = results.table("fits"), results.table("controls")
    is_single = fits["data"].nunique() == 1
    yield Paragraph(_describe_method(fits))
    if not is_single:
        headings, rows = summary_text.format_overview(fits, controls)
        kind = "Held-out log loss" if "held_out_log_loss" in fits else "In-sample log loss"
        yield Table(headings, rows, f"{kind}, in nats per response. Controls are in brackets.")
    for data, own in fits.groupby("data", sort=False):
        blocks = list(_build_data_blocks(study, data, own, controls[controls["data"] == data]))
        yield from blocks if is_single else [Folded(data, blocks)]
    for note in summary_text.iter_response_warnings(fits):
        yield Paragraph(note, small=True)
    if len(values := results.table("parameters")):
        yield Folded("Fitted values", [fit_blocks.build_parameter_table(values)])


def _describe_method(fits: pd.DataFrame) -> str:
    is_individual = fits["by"].iloc[0] == "participant"
    sentence = "Each response is predicted from the same person's earlier trials and responses. "
    sentence += (
        "Each person has their own values. "
        if is_individual
        else "All people share one set of values. "
    )
    if "held_out_log_loss" not in fits:
        return sentence + "No one was held out, so models are ranked by BIC."
    source = "a mixture of other people's values" if is_individual else "a fit to other people"
    return f"{sentence}A held-out score predicts a person from {source}."


def _build_data_blocks(
    study: Study, data: str, fits: pd.DataFrame, controls: pd.DataFrame
) -> Iterator[Block]:
    ranked = summary_text.rank_with_controls(fits, None)
    yield from fit_blocks.iter_fit_rankings(study, f"choices-ranking-{data}", fits, controls)
    if len(fits) > 1:
        for names in style.split_rows(list(ranked["cohort"][:MAX_PLOTTED_COHORTS]), reserved=0.5):
            yield _plot_best_models(study, data, ranked[ranked["cohort"].isin(names)])
    yield fit_blocks.build_ranking_table(fits, controls, _RANKING_CAPTION)
    if len(fits) > 1:
        scores = study.results.table("participants")
        table = _build_participant_table(scores[scores["cohort"].isin(fits["cohort"])])
        yield Folded("Each participant's best model", [table])
    yield from build_behaviour_blocks(study, data, list(ranked["cohort"]))


def _plot_best_models(study: Study, data: str, fits: pd.DataFrame) -> Plot:
    figure, axes = style.create_row_panel("Share of participants", list(fits["cohort"]))
    best_for, rows = fits["best_for"] / fits["participants"], range(len(fits))
    shares = fits[["cohort"]].assign(best_for=best_for, estimated_share=fits["frequency"])
    colours = [style.get_colour(study.get_series_index(each)) for each in fits["cohort"]]
    axes.scatter(best_for, rows, 25, colours, zorder=3)
    axes.scatter(fits["frequency"], rows, 45, "none", marker="s", edgecolors=colours, zorder=3)
    style.draw_points(axes, [], [], 0, "best for", color=style.INK)
    style.draw_points(axes, [], [], 1, "estimated share", color=style.INK, mfc="none")
    axes.set_xlim(style.SHARE_LIMITS)
    style.add_legend(figure)
    caption = (
        "The share of participants whom each model predicts best, and the share that follow it "
        "by a random-effects comparison, which allows for weak evidence."
    )
    return Plot(f"choices-best-{data}", figure, caption, data=shares)


def _build_participant_table(scores: pd.DataFrame) -> Table:
    rows = []
    for _, own in scores.sort_values("log_evidence", ascending=False).groupby("learner"):
        first, second = own.iloc[0], own.iloc[1]
        lead = first["log_evidence"] - second["log_evidence"]
        name = first["cohort"] + " (tied)" * (not own["is_best"].any())
        rows.append([first["participant"], name, second["cohort"], f"{lead:.1f}"])
    caption = "The lead is in log evidence. One under 1 is weak, and one over 3 is strong."
    if rows[_MAX_LISTED_PARTICIPANTS:]:
        caption += " The table participants has the rest."
    headings = ["participant", "best", "second", "lead"]
    return Table(headings, rows[:_MAX_LISTED_PARTICIPANTS], caption, text_columns=3)
