import json
import re
from dataclasses import replace
from functools import cache
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

import agentlex
from agentlex.analysis.cohorts import read_cohort_samples
from agentlex.plotting import fonts, style
from agentlex.plotting.figure_data import extract_figure_data
from agentlex.plotting.network_figure import compute_layout, plot_network, plot_snapshot
from agentlex.reporting import slopes
from agentlex.reporting.sections import curves, draws
from agentlex.reporting.series import assign_series, iter_panels
from agentlex.scenario.sweeps import format_cohort_name, iter_combinations

REPORTS = ["small_report", "large_report", "dose_report", "experiment_report", "cave_report"]


def iter_markers(axes):
    """Yield the centres of markers in pixels, and their radius in points."""
    for line in axes.lines:
        if line.get_marker() != "None" and line.get_markevery() != []:
            yield axes.transData.transform(line.get_xydata()), line.get_markersize() / 2
    for dots in (each for each in axes.collections if isinstance(each, PathCollection)):
        yield axes.transData.transform(dots.get_offsets()), dots.get_sizes().max() ** 0.5 / 2


@pytest.mark.parametrize("fixture_name", REPORTS)
@style.use_figure_style()
def test_no_label_or_marker_is_cut_off(request, fixture_name):
    for name, figure in request.getfixturevalue(fixture_name).figures.items():
        drawn, page, axes = figure.get_tightbbox(), figure.bbox_inches.padded(0.01), figure.axes[0]
        assert page.contains(*drawn.min) and page.contains(*drawn.max), name
        assert axes.get_position().width > 0.4, name
        for labels in (axes.get_xticklabels(), axes.get_yticklabels()) if axes.axison else ():
            boxes = [label.get_window_extent() for label in labels]
            assert all(box.count_overlaps(boxes) == 1 for box in boxes), name
        for centres, radius in iter_markers(axes):
            inner = axes.bbox.padded(-radius * figure.dpi / 72)
            assert all(inner.contains(*each) for each in centres if np.isfinite(each).all()), name


def test_a_curve_is_the_mean_and_its_band_the_t_interval(small_report, two_cohorts):
    axes = small_report.figures["curves-acquisition"].axes[0]
    own = two_cohorts.curves.query("measure == 'acquisition' and cohort == '=1+1'")
    assert axes.lines[1].get_ydata() == pytest.approx(own.groupby("time").value.mean().to_numpy())
    times, edges = axes.collections[1].get_paths()[0].vertices.T
    expected = stats.ttest_1samp(own.query("time == 40").value, 0).confidence_interval()
    assert np.unique(edges[times == 40]) == pytest.approx(list(expected))


def test_the_page_holds_one_copy_of_equal_lexicons(large_report):
    page = large_report.path.read_text("utf-8")
    data = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', page)[1])
    assert len(data["lexicons"]) == 1
    assert [each["lexicon"] for each in data["cohorts"]] == [0] * 20


def test_names_stay_text_in_figures(large_report):
    svg = (large_report.path.with_name("figures") / "sweep-noise-acquisition.svg").read_text(
        "utf-8"
    )
    assert ">$x$<" in svg and ">[bold]<" in svg and ">&lt;script&gt; (baseline)<" in svg


def test_one_cohort_gets_its_level_and_a_bounded_sample(run_cohorts, write_report, monkeypatch):
    monkeypatch.setattr(draws, "_MAX_DOTS", 5)
    monkeypatch.setattr(curves, "_MAX_POINTS", 2)
    drawn = {"decay": {"distribution": "uniform", "low": 0.5, "high": 1}}
    cohort = {"name": "_alone", "strategy": "co-occurrence", "learners": 8, "params": drawn}
    results = run_cohorts(cohort, measures=["recall"])
    report, scores = write_report(results), results.final_scores().value
    page, dots = report.path.read_text("utf-8"), report.data["draws-decay"]
    assert f"“_alone” ends at {scores.mean():.3f} on recall" in report.finding
    assert "a random 5 learners" in page and "2 of its checkpoints" in page
    assert list(report.data["curves-recall"].time) == [20, 60]
    figure, decays = report.figures["draws-decay"], results.learners["params.decay"]
    assert list(figure.axes[0].lines[0].get_xdata()) == list(decays[dots.learner])
    assert len(dots) == 5 and dots.slope[0] == pytest.approx(stats.linregress(decays, scores).slope)
    assert figure.legends[0].get_texts()[0].get_text() == "_alone"


def test_a_caption_names_the_cohorts_without_phases(run_cohorts, write_report):
    phases = [{"name": name, "environment": {"limit": 30}} for name in ("home", "clinic")]
    shared = {"strategy": "co-occurrence"}
    cohorts = shared | {"name": "treated", "phase": phases}, shared | {"name": "control"}
    page = write_report(run_cohorts(*cohorts, measures=["recall"])).path.read_text("utf-8")
    assert "“clinic” up to 60. There are no phases in “control”." in page


def test_people_and_models_get_intervals_over_participants(tmp_path, write_report):
    rng = np.random.default_rng(0)
    rows = [
        (f"p{person}", "ab"[person % 2], "bo", f"cat {foil}", rng.choice(["cat", foil]), "cat")
        for person in range(10)
        for foil in rng.choice(["dog", "hat"], 4)
    ]
    people = pd.DataFrame(
        rows, columns=["participant", "condition", "word", "objects", "response", "target"]
    )
    people.to_csv(tmp_path / "people.csv", index=False)
    scenario = {
        "environment": {"kind": "experiment", "responses": str(tmp_path / "people.csv")},
        "cohort": [{"name": "model", "strategy": "co-occurrence", "response": {"lapse": 0.2}}],
    }
    results = agentlex.run(scenario, tmp_path / "out", jobs=1)
    data = write_report(results).data["choices-factors-1"].set_index(["level", "cohort"])
    own = results.table("responses").query("condition == 'a'").groupby("participant")
    for name, column in (("(people)", "correct"), ("model", "target_probability")):
        expected = stats.ttest_1samp(own[column].mean().astype(float), 0).confidence_interval()
        actual = data.loc[("condition: a", name), ["low", "high", "n"]]
        assert list(actual) == pytest.approx([*expected, 5])


def test_group_means_get_a_wilson_interval(tmp_path, write_report):
    (tmp_path / "trials.csv").write_text("condition,words,objects\nx,a b,A B\nx,a c,A C\n")
    tests = "condition,word,object,human,participants\nx,a,A,0.9,20\nx,b,B,0.5,20\n"
    (tmp_path / "tests.csv").write_text(tests)
    environment = {"kind": "experiment", "path": str(tmp_path)}
    scenario = {"environment": environment, "cohort": [{"strategy": "co-occurrence"}]}
    report = write_report(agentlex.run(scenario, tmp_path / "out", jobs=1))
    model, people = report.data["accuracy-by-condition"].itertuples()
    expected = stats.binomtest(14, 20).proportion_ci(method="wilson")
    assert np.isnan(model.low) and (people.low, people.high) == pytest.approx(tuple(expected))


class TwoFactors(agentlex.Environment):
    name = "two-factors"
    factors = ("delay", "speaker")

    def input(self, learner, rng, measure_every):
        scenes = agentlex.Scenes.encode([agentlex.Scene(("a",), ("A",))] * 9)
        levels = [{"delay": delay, "speaker": speaker} for delay in (0, 5) for speaker in "xy"]
        blocks = (scenes.between(0, rng.integers(1, 9)) for _ in levels)
        pairs = zip(blocks, levels, strict=True)
        return agentlex.Input([agentlex.Lesson(b, fresh=True, labels=own) for b, own in pairs])


class HeardCount(agentlex.Measure):
    name = "heard_count"

    def value(self, learner):
        return learner.frequency.sum()


def test_a_plugin_gets_intervals_by_the_factors_that_it_declares(tmp_path, write_report):
    scenario = {
        "measures": ["heard_count"],
        "environment": {"kind": "two-factors"},
        "cohort": [{"strategy": "co-occurrence", "learners": 6}],
    }
    results = agentlex.run(scenario, tmp_path, plugins=[TwoFactors, HeardCount], jobs=1)
    data = write_report(results).data
    assert list(data["heard_count-by-condition"].level) == ["0, x", "0, y", "5, x", "5, y"]
    means = results.curves.query("delay == 5").groupby("learner").value.mean()
    actual = data["heard_count-by-delay"].set_index("level").loc["5", ["low", "high"]]
    assert list(actual) == pytest.approx(list(stats.ttest_1samp(means, 0).confidence_interval()))


@pytest.fixture(scope="module")
def template(two_cohorts):
    return read_cohort_samples([two_cohorts])[0]


@given(st.integers(1, 9), st.lists(st.integers(1, 8), max_size=2), st.booleans())
def test_the_cohorts_of_a_panel_differ_in_style(template, family_count, sizes, has_control):

    points = list(iter_combinations({f"params.k{i}": list(range(n)) for i, n in enumerate(sizes)}))
    members = [(f"f{index}", point) for index in range(family_count) for point in points]
    cohorts = [
        replace(template, name=format_cohort_name(family, point), family=family, sweep=point)
        for family, point in [("control", {})] * has_control + members
    ]
    series, seen = assign_series(cohorts), []
    for _, names in iter_panels(series, cohorts):
        indices = [series[each.name].style_index for each in names]
        styles = {(style.get_marker(i), *style.get_line_style(i).values()) for i in indices}
        assert len(styles) == len(set(names.values())) == len(names) <= style.MAX_LINES
        seen += names
    assert sorted(each.name for each in seen) == sorted(series)


@given(
    st.lists(st.text("ab猫 ", min_size=1, max_size=90), min_size=1, max_size=60), st.integers(1, 7)
)
def test_rows_are_split_to_fit_a_page(names, series_count):
    parts = style.split_rows(names, series_count)
    assert [name for part in parts for name in part] == names
    for part in parts:
        assert 0.75 + len(part) * style._lay_out_rows(part, series_count)[1] <= style.MAX_HEIGHT


def test_only_geometric_values_get_a_logarithmic_slope():
    draws = np.random.default_rng(0).random(500)
    assert slopes.is_geometric(pd.Series(100**draws)) and slopes.is_geometric(
        pd.Series([1, 10, 100])
    )
    assert not slopes.is_geometric(pd.Series(draws)) and not slopes.is_geometric(
        pd.Series([0, 1, 1e3])
    )


@pytest.mark.parametrize("last_time", [83, 400, 999, 10**6])
def test_a_logarithmic_time_axis_has_a_few_ticks(last_time):
    times, axes = np.geomspace(10, last_time, 30), Figure().add_subplot()
    axes.plot(times, times)
    assert style.format_time_axis(axes, times)
    assert 3 <= sum(10 <= tick <= last_time for tick in axes.get_xticks()) <= 7


def test_the_times_of_a_network_are_drawn_apart():
    rows = pd.DataFrame({"agent": [0], "word": ["a"]})
    figure = plot_network(
        "", dict.fromkeys(range(6), rows), np.zeros((0, 2), int), np.zeros(20, bool)
    )
    figure.draw_without_rendering()
    first, second = (axes.get_position() for axes in figure.axes[:2])
    assert second.x0 - first.x1 > 0.1 * first.width


def test_the_numbers_of_any_figure_are_read_back():
    figure = Figure()
    first, second, third = figure.subplots(3)
    first.plot([1, 2], [3, 4], label="line")
    first.axhline(7, label="rule")
    first.scatter([5], [6], label="dots")
    second.bar(["=a", "b"], [2, 9], label="bars")
    figure.colorbar(third.imshow([[1, 2], [3, 4]], label="grid"))
    data = extract_figure_data(figure).set_index("series")
    assert data.loc[["line", "dots"], ["x", "y"]].to_numpy().tolist() == [[1, 3], [2, 4], [5, 6]]
    assert data.loc["rule"].x.isna().all() and set(data.loc["rule"].y) == {7}
    assert data.loc["bars", ["x_label", "value"]].to_numpy().tolist() == [["=a", 2], ["b", 9]]
    assert data.loc["grid"].query("x == 1 and y == 0").value.item() == 2
    assert list(data.panel.unique()) == [1, 2, 3]


def test_a_snapshot_keeps_each_word_in_its_colour():
    edges, is_committed = np.array([[0, 1], [1, 2]]), np.zeros(3, bool)
    for agents, words in (([], []), ([2], ["b"])):
        rows = pd.DataFrame({"agent": agents, "word": words})
        figure = plot_snapshot(compute_layout(3, edges), edges, rows, is_committed, ["a", "b"])
    assert to_hex(figure.axes[0].collections[0].get_facecolors()[2]) == style.get_colour(1).lower()


@pytest.fixture
def installed_fonts(monkeypatch):
    """The paths of the system's fonts, which are none at first."""
    paths, manager = [], font_manager.fontManager
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(manager, "ttflist", list(manager.ttflist))
    for name in ("_find_fonts", "_list_font_files"):
        monkeypatch.setattr(fonts, name, cache(getattr(fonts, name).__wrapped__))
    return paths


def write_square_font(path, character):
    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()}
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(character): "square"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Squares", "styleName": "Regular", "psName": "Squares"})
    builder.setupOS2(usWeightClass=400)
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_a_font_that_has_a_character_is_found_and_used(installed_fonts, tmp_path):
    (damaged := tmp_path / "a-sans-regular.ttf").write_text("no font")
    installed_fonts += [str(damaged), write_square_font(tmp_path / "squares.ttf", "猫")]
    figure = Figure((0.4, 0.4))
    figure.text(0.5, 0.5, "猫", size=25, ha="center", va="center")
    assert fonts.add_fallback_fonts(figure) == set()
    files = style.render_figure(figure)
    assert (np.asarray(Image.open(BytesIO(files["png"])).convert("L")) < 50).mean() > 0.5
    assert b"Squares" in files["pdf"]


def test_a_missing_font_is_named(installed_fonts):
    missing = fonts.find_missing_characters("cat שלום كلب 猫 ねこ बिल्ली")
    assert missing == set("猫ねこबिल्ली")
    note = fonts.describe_missing_fonts(missing)
    assert note.endswith("install Noto Sans CJK and Noto Sans Devanagari.")


def test_right_to_left_text_is_drawn_from_the_right():
    def find_tallest_column(text):
        figure = Figure((1, 0.5), dpi=100)
        figure.text(0.5, 0.5, text, size=25, ha="center", va="center")
        figure.savefig(file := BytesIO(), format="png")
        return np.argwhere(np.asarray(Image.open(file).convert("L")) < 128)[0, 1]

    # Lamed is the one letter with an ascender.
    assert find_tallest_column("ססל") < 50 < find_tallest_column("לסס")
