"""Each cohort's accuracy in an experiment against people's, item by item."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from agentlex.fitting import summary_text
from agentlex.fitting.means.scores import HumanData
from agentlex.fitting.summary_text import format_number
from agentlex.plotting import style
from agentlex.reporting import fit_blocks
from agentlex.reporting.blocks import Block, Folded, Paragraph, Plot, Table
from agentlex.reporting.study import MAX_PLOTTED_COHORTS, Study
from agentlex.results.reading import Results

_UNFOLDED_COHORT_COUNT = 2
_MAX_PLOTTED_ITEMS = 2000
_ITEM_COLUMNS = ("item", "condition", "after", "predicted", "human", "participants")
_FIT_CAPTION = (
    "SSE, r, AIC and BIC are those of the fit to all conditions. The regression is on frequency, "
    "trial size and chance. A gap is in held-out SSE, with a 95% interval over families."
)


class _ScoredCohort:
    def __init__(self, name: str, items: pd.DataFrame) -> None:
        self.name, self.items = name, items
        self.people = HumanData(*items[["human", "participants"]].to_numpy(float).T)
        predicted = items["predicted"].to_numpy()
        self.sse, self.r = (
            self.people.compute_sse(predicted),
            self.people.compute_correlation(predicted),
        )


def build_blocks(study: Study) -> Iterator[Block]:
    results = study.results
    if not (cohorts := score_cohorts(results)[:MAX_PLOTTED_COHORTS]):
        return
    yield Paragraph(_describe_scores(results, cohorts))
    if "fits" in results.tables:
        fits, controls = results.table("fits"), summary_text.read_controls(results)
        floor = _find_floor(fits, cohorts)
        yield from fit_blocks.iter_fit_rankings(study, "people-ranking", fits, controls, floor)
        yield fit_blocks.build_ranking_table(fits, controls, _FIT_CAPTION)
    else:
        yield from _iter_rankings(study, cohorts)
        rows = [[c.name, format_number(c.sse, 2), format_number(c.r, 3)] for c in cohorts]
        yield Table(["cohort", "SSE", "r"], rows, half=True)
    plots = [_plot_scatter(study, cohort) for cohort in cohorts]
    yield from plots[:_UNFOLDED_COHORT_COUNT]
    if others := plots[_UNFOLDED_COHORT_COUNT:]:
        yield Folded("The other cohorts", others)
    if "parameters" in results.tables and len(values := results.table("parameters")):
        yield Folded("Fitted values", [fit_blocks.build_parameter_table(values)])


def describe_finding(study: Study) -> str | None:
    """Name the cohort that is closest to human accuracy, if the experiment has any."""
    results = study.results
    cohorts = score_cohorts(results)
    if not cohorts or not _have_same_items(cohorts):
        return None
    best, score = cohorts[0], "an SSE"
    scores = [f"{each.sse:.2f}" for each in cohorts]
    if "fits" in results.tables:
        fits = results.table("fits").set_index("cohort", drop=False).loc[[c.name for c in cohorts]]
        column, name = summary_text.get_objective(fits)
        score = f"{'an' if name == 'SSE' else 'a'} {name}"
        scores = [f"{value:.2f}" for value in fits[column]]
    verb = "is closest to people, with" if len(cohorts) > 1 else "has"
    rival = f", against {scores[1]} for “{cohorts[1].name}”" if cohorts[1:] else ""
    if rival and "held_out" in results.tables:
        rival += "" if fits["behind_low"].iloc[1] > 0 else ", a gap that could be chance"
    return (
        f"“{best.name}” {verb} {score} of {scores[0]} over {len(best.items):,} items{rival}. "
        f"The grand mean has an SSE of {best.people.grand_mean_sse:.2f}."
    )


def score_cohorts(results: Results) -> list[_ScoredCohort]:
    """Return the cohorts that have human accuracy, best first, and held out where they can be."""
    if not results.has_table("items", *_ITEM_COLUMNS):
        return []
    items = results.table("held_out" if "held_out" in results.tables else "items")
    by_cohort = items.dropna(subset="human").groupby("cohort", sort=False)
    cohorts = [_ScoredCohort(name, rows) for name, rows in by_cohort]
    if "fits" in results.tables:
        ranking = summary_text.rank_with_controls(results.table("fits"), None)["cohort"].tolist()
        return sorted(cohorts, key=lambda cohort: ranking.index(cohort.name))
    return sorted(cohorts, key=lambda cohort: np.nan_to_num(cohort.sse, nan=np.inf))


def _have_same_items(cohorts: list[_ScoredCohort]) -> bool:
    return len({tuple(sorted(cohort.items["human"])) for cohort in cohorts}) == 1


def _describe_scores(results: Results, cohorts: list[_ScoredCohort]) -> str:
    if "held_out" in results.tables:
        source = "Each prediction comes from a fit that did not see its condition."
    elif "fits" in results.tables:
        source = "The models were fitted to these same items, which flatters the flexible ones."
    else:
        source = "The predictions are at the scenario's parameter values."
    if not _have_same_items(cohorts):
        source += " The cohorts have different items, and do not compare."
    return f"SSE is the sum over items of the squared error in accuracy. {source}"


def _iter_rankings(study: Study, cohorts: list[_ScoredCohort]) -> Iterator[Plot]:
    scores = [(each.name, each.sse, math.nan, math.nan) for each in cohorts]
    rows = pd.DataFrame(scores, columns=["cohort", "sse", "low", "high"])
    people, references, caption = cohorts[0].people, {}, "Lower is closer to people."
    if _have_same_items(cohorts):
        references["grand mean"] = people.grand_mean_sse
        caption += " The grand mean predicts one accuracy for every item."
        if not math.isnan(people.sampling_noise_sse):
            references["sampling noise"] = people.sampling_noise_sse
            caption += " Sampling noise is the true accuracies' score, with so few people."
    return fit_blocks.iter_rankings(study, "people-ranking", rows, "SSE", references, caption)


def _find_floor(fits: pd.DataFrame, cohorts: list[_ScoredCohort]) -> float:
    """Return the SSE that sampling noise alone gives, where that is on the ranking's scale."""
    is_comparable = fits["objective"].iloc[0] == "sse" and _have_same_items(cohorts)
    return cohorts[0].people.sampling_noise_sse if is_comparable else math.nan


def _plot_scatter(study: Study, cohort: _ScoredCohort) -> Plot:
    figure, axes = style.create_panel("Model's accuracy", "People's accuracy", cohort.name, 4.2)
    items, people = cohort.items, cohort.people
    means = items.groupby("condition")[["predicted", "human"]].mean()
    dots = items.sample(min(len(items), _MAX_PLOTTED_ITEMS), random_state=0).sort_index()
    series = study.get_series_index(cohort.name)
    dot_style = {"marker": "o", "ms": 2.5, "alpha": 0.35, "mew": 0}
    style.draw_points(axes, dots["predicted"], dots["human"], series, "item", **dot_style)
    mean_style = {"marker": "D", "ms": 4, "mec": style.INK, "mew": 0.7}
    style.draw_points(axes, means["predicted"], means["human"], series, "condition", **mean_style)
    axes.axhline(people.accuracy.mean(), label="grand mean", **style.get_reference_style(0))
    axes.axline((0, 0), slope=1, color="#999999", linewidth=0.8, zorder=1)
    caption = f"“{cohort.name}”: SSE {cohort.sse:.2f}. A perfect model would lie on the diagonal"
    if not math.isnan(typical := float(np.median(people.participants))):
        chance = np.linspace(0, 1, 101)
        margin = 1.96 * np.sqrt(chance * (1 - chance) / typical)
        axes.plot(chance, chance - margin, **style.get_reference_style(1))
        axes.plot(chance, chance + margin, label="sampling noise", **style.get_reference_style(1))
        caption += f", with about 95% of items between the noise lines for {typical:.0f} people"
    axes.set(xlim=style.SHARE_LIMITS, ylim=style.SHARE_LIMITS)
    axes.grid(visible=False)
    style.add_legend(figure)
    if len(dots) < len(items):
        caption += f". Dots are a random {len(dots):,} of {len(items):,} items"
    rows = dots[["condition", "item", "predicted", "human", "participants"]].assign(mark="item")
    data = pd.concat([rows, means.reset_index().assign(mark="condition")]).astype({"item": "Int64"})
    return Plot(f"people-{cohort.name}", figure, f"{caption}.", data=data)
