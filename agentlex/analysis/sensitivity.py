"""Which drawn or swept values move a score, or a difference between cohorts."""

import numpy as np
import pandas as pd
lazy from SALib.analyze import rbd_fast

from agentlex.analysis.cohorts import ResultsSource, open_results
from agentlex.analysis.formulas import Variable
from agentlex.analysis.learner_table import LearnerTable
from agentlex.errors import InputError, suggest_name

MIN_ROWS = 100
CONTROL = "(random control)"
_HARMONICS = 6


def analyze_sensitivity(
    directory: ResultsSource,
    *,
    measure: str | None = None,
    baseline: str | None = None,
    partial: bool = False,
) -> pd.DataFrame:
    """Return the share of a final score's variance that each varied key explains by itself.

    With a `baseline`, it is that of each other cohort's difference from it, learner by learner.
    The shares are first-order indices by RBD-FAST, with 95% bootstrap intervals.
    """
    table = LearnerTable.read(open_results(directory, partial))
    if not (keys := table.varied_keys) or not table.measures:
        raise InputError(
            f"{table.results.directory}: no measured learners differ in a setting. Give parameters "
            "or keys of the environment as distributions, or sweep them."
        )
    measure = measure or table.measures[0]
    if measure not in table.measures:
        raise InputError(
            f"--measure: no cohort has {measure!r}. {suggest_name(measure, table.measures)}"
        )
    scores = table.read_column(Variable(measure))[0]
    rows = (
        table.settings[["cohort", *keys]].assign(score=scores).dropna(subset="score").reset_index()
    )
    families = {
        name: own.dropna(axis=1, how="all") for name, own in rows.groupby("cohort", sort=False)
    }
    if baseline is not None:
        if baseline not in families or len(families) < 2:
            hint = (
                suggest_name(baseline, families) if families.keys() - {baseline} else "Add another."
            )
            raise InputError(f"--baseline: it needs a cohort {baseline!r}, and another. {hint}")
        other = families.pop(baseline)
        families = {
            name: _subtract_scores(name, own, other, keys) for name, own in families.items()
        }
    found = [
        _analyze_family(name, own, varied)
        for name, own in families.items()
        if (varied := [key for key in keys if key in own and own[key].nunique() > 1])
    ]
    if not found:
        raise InputError(f"--baseline {baseline}: nothing varies in the other cohorts. Omit it.")
    return pd.concat(found, ignore_index=True).assign(measure=measure, baseline=baseline or "")


def _subtract_scores(
    name: str, rows: pd.DataFrame, baseline: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """Pair learners that have one number, and the same value of each key that varies in both."""
    shared = [
        k for k in keys if all(k in each and each[k].nunique() > 1 for each in (rows, baseline))
    ]
    rows = rows.drop(columns=[k for k in keys if k in rows and rows[k].nunique() == 1])
    pairs = rows.merge(baseline, on=["learner", *shared], suffixes=("", " of the baseline"))
    if len(pairs) < min(len(rows), len(baseline)):
        raise InputError(
            f"--baseline: the learners of {name!r} have other values of {', '.join(shared)} than "
            "the baseline's. Run the scenario with share_draws = true."
        )
    return pairs.assign(score=pairs["score"] - pairs["score of the baseline"])


def _analyze_family(name: str, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A key that each learner draws once for a whole sweep is analysed on the learners' means.

    The method takes rows as independent, and would credit such a key with the learners' noise.
    """
    learners = rows.groupby("learner")
    shared = [key for key in keys if learners[key].nunique().max() == 1]
    count, unit = (learners.ngroups, "learners") if shared else (len(rows), "scores")
    if count < MIN_ROWS:
        raise InputError(
            f"{name!r} has {count} {unit}, and this needs {MIN_ROWS}. Raise `learners`."
        )
    if not rows["score"].std() > 0:
        raise InputError(
            f"every score of {name!r} is the same, so nothing moves it. Try another --measure."
        )
    frames = []
    if shared:
        means = learners[shared].first().assign(score=learners["score"].mean())
        between_share = learners["score"].transform("mean").var() / rows["score"].var()
        frames.append(_estimate_shares(means, shared, between_share))
    if others := [key for key in keys if key not in shared]:
        frames.append(_estimate_shares(rows, others))
    frame = pd.concat(frames).drop_duplicates("key")
    frame.insert(0, "cohort", name)
    return frame.sort_values("share", ascending=False, kind="stable")


def _estimate_shares(rows: pd.DataFrame, keys: list[str], scale: float = 1) -> pd.DataFrame:
    """Return a row for each key and for the control. `scale` multiplies the shares."""
    # The method sorts by each key, so a factor's ties must be in no order that means anything.
    rng = np.random.default_rng(0)
    ranks = [
        pd.factorize(rows[key], sort=pd.api.types.is_numeric_dtype(rows[key]))[0] for key in keys
    ]
    inputs = (
        np.column_stack([*ranks, np.zeros(len(rows))]) + rng.random((len(rows), len(keys) + 1)) / 2
    )
    problem = {"num_vars": len(keys) + 1, "names": [*keys, CONTROL]}
    indices = rbd_fast.analyze(problem, inputs, rows["score"].to_numpy(), _HARMONICS, seed=rng)
    shares, margins = np.array(indices["S1"]), np.array(indices["S1_conf"])
    columns = {"share": shares, "low": shares - margins, "high": shares + margins}
    scaled = pd.DataFrame(columns).clip(0, 1) * scale
    return pd.DataFrame({"key": problem["names"], **scaled, "n": len(rows)})
