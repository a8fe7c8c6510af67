"""The page in a real browser, by itself, at desktop and phone widths."""

import re
import shlex
import shutil
from collections import defaultdict
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import agentlex
from agentlex.plotting import fonts, style

REPORTS = ["small_report", "large_report", "dose_report", "experiment_report", "cave_report"]
PIXELS_PER_INCH = 96


@pytest.fixture(scope="module", params=[1280, 360], ids=["desktop", "phone"])
def width(request):
    return request.param


@pytest.fixture(scope="module")
def open_page(browser, width, tmp_path_factory):
    """Open a copy of the page with no file beside it. Any request or console message fails.

    Tests share each report's page. After one that `changes_state`, it is loaded again.
    """
    context, events = browser.new_context(viewport={"width": width, "height": 800}), []
    context.on("request", lambda request: events.append(request.url))
    for kind in ("console", "weberror", "dialog"):
        context.on(kind, lambda event: events.append(str(event)))
    pages, loaded_urls = defaultdict(context.new_page), {}

    @contextmanager
    def open_page(report, changes_state=False):
        page = pages[report.path]
        events.clear()
        if not (url := loaded_urls.pop(report.path, None)):
            url = shutil.copy(report.path, tmp_path_factory.mktemp("sent") / "report.html").as_uri()
            page.emulate_media(color_scheme="light", media="screen")
            page.goto(url)
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert url in events
        yield page
        assert {each for each in events if not each.startswith("data:")} <= {url}
        if not changes_state:
            loaded_urls[report.path] = url

    yield open_page
    context.close()


def download_file(page, selector):
    with page.expect_download() as event:
        page.click(selector)
    return event.value.suggested_filename, Path(event.value.path()).read_bytes()


def download_rows(page, figure):
    return pd.read_csv(BytesIO(download_file(page, f"#figure-{figure} a:text('CSV')")[1]))


def read_svg(page, figure):
    script = "image => atob(image.src.split(',')[1])"
    return page.eval_on_selector(f"#figure-{figure} img", script).encode("latin-1").decode()


def read_svg_texts(page, figure):
    return [e.text for e in ElementTree.fromstring(read_svg(page, figure)).iterfind(".//{*}text")]


def read_cells(page, selector):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.eval_on_selector_all(f"{selector} tbody tr", script)


def parse_numbers(*cells):
    return [float(each) for each in re.findall(r"-?[\d.]+", " ".join(cells).replace(",", ""))]


def compute_t_interval(values):
    return [values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()]


@pytest.mark.parametrize("fixture_name", REPORTS)
def test_the_page_fits_the_screen_and_has_no_broken_link(open_page, width, request, fixture_name):
    report = request.getfixturevalue(fixture_name)
    with open_page(report) as page:
        assert page.text_content(".finding") == report.finding
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        script = "[...document.images].map(i => [i.width / i.naturalWidth, i.naturalHeight])"
        scales, heights = zip(*page.evaluate(script), strict=True)
        # Figures' text is 9.5 points, and must come to 9.5 pixels or more.
        assert len(scales) == len(report.figures) and 0.75 <= min(scales) <= max(scales) < 1.3
        assert max(heights) <= 9 * PIXELS_PER_INCH
        tables = "#final-scores, #word-search, #sweeps, #drawn-values, #regression, #intentions"
        script = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)"
        assert page.eval_on_selector_all(f":is({tables}, #nouns-and-verbs) .scroll", script) == []
        links = page.evaluate("[...document.links].map(a => [a.download, a.getAttribute('href')])")
        ids = page.evaluate("[...document.querySelectorAll('[id]')].map(e => '#' + e.id)")
        assert all(url.startswith("data:") if name else url in ids for name, url in links)
        expected = {f"{name}.{suffix}" for name in report.figures for suffix in ("csv", "svg")}
        assert {name for name, _ in links} == {*expected, "scenario.toml", ""}


def test_a_curve_downloads_its_numbers_and_its_svg(open_page, small_report, two_cohorts):
    with open_page(small_report) as page:
        rows = download_rows(page, "curves-acquisition")
        name, content = download_file(page, "#figure-curves-acquisition a:text('SVG')")
        assert {"<script>", "=1+1"} <= set(read_svg_texts(page, "curves-acquisition"))
    assert content == (small_report.path.with_name("figures") / name).read_bytes()
    # The apostrophe keeps a spreadsheet from evaluating the name.
    assert set(rows.cohort) == {"<script>", "'=1+1"}
    own = two_cohorts.curves.query("measure == 'acquisition' and cohort == '=1+1'")
    expected = [[time, *compute_t_interval(part.value)] for time, part in own.groupby("time")]
    actual = rows[rows.cohort == "'=1+1"][["time", "mean", "low", "high"]]
    np.testing.assert_allclose(actual, expected)


def test_slopes_are_those_of_regress_and_the_baseline_is_shown(
    open_page, dose_report, dose_results
):
    sweep, baseline = "sweep-distractors-average_precision", "ביקורת (baseline)"
    with open_page(dose_report) as page:
        sweep_cells, draw_cells = (read_cells(page, each) for each in ("#sweeps", "#drawn-values"))
        sweep_rows, draw_rows = (download_rows(page, each) for each in (sweep, "draws-decay"))
        assert baseline in read_svg_texts(page, sweep)
        assert baseline in read_svg_texts(page, "draws-decay")
    formula = "average_precision ~ environment.distractors"
    expected = agentlex.regress(dose_results, formula, cohort="猫 dose").loc[1, "estimate":"high"]
    assert parse_numbers(*sweep_cells[0][1:3]) == pytest.approx(list(expected), rel=0.01)
    assert list(sweep_rows.loc[0, "slope":]) == pytest.approx(list(expected))
    assert f"{sweep_cells[0][1]} for each unit of distractors" in dose_report.finding
    scores = dose_results.final_scores().query("measure == 'average_precision'")
    level = sweep_rows[sweep_rows.line == baseline].iloc[0]["mean":"high"]
    assert list(level) == pytest.approx(compute_t_interval(scores.value[scores.cohort == "ביקורת"]))
    assert len(draw_cells) == 3 and dose_report.data["draws-decay"].learner.dtype == "Int64"
    for name, *cells in draw_cells:
        dots = draw_rows[draw_rows.cohort == name]
        line = stats.linregress(dots["params.decay"], dots.average_precision)
        row = agentlex.regress(dose_results, "average_precision ~ params.decay", cohort=name)
        expected = [line.slope, row.low[1], row.high[1]]
        assert parse_numbers(*cells[:2]) == pytest.approx(expected, abs=6e-4, rel=0.01)


def test_two_keys_get_their_interaction(open_page, dose_report, dose_results, cli):
    with open_page(dose_report) as page:
        command, cells = page.text_content("#regression pre"), read_cells(page, "#regression")
        rows = download_rows(page, "interaction-distractors-decay-dose")
    arguments = [dose_results.directory if e == "DIR" else e for e in shlex.split(command)[1:]]
    expected = pd.read_csv(BytesIO(cli(*arguments, "--format=csv")[1].encode()))
    parts = ["center(", "environment.", "distractors):", "center(", "params.", "decay)"]
    assert cells[-1][0].split("\u200b") == parts
    actual = [parse_numbers(*each[1:3]) for each in cells]
    np.testing.assert_allclose(actual, expected[["estimate", "low", "high"]], 0.01, 6e-4)
    name = "猫 dose (distractors=3)"
    lowest = dose_results.table("learners", cohort=name).nsmallest(3, "params.decay").learner
    scores = dose_results.final_scores().query("measure == 'average_precision' and cohort == @name")
    assert len(rows) == 9 and list(rows[rows.cohort == name].iloc[0]["mean":"high"]) == (
        pytest.approx(compute_t_interval(scores.value[scores.learner.isin(lowest)]))
    )


def test_phases_are_marked_on_the_curves(open_page, dose_report):
    with open_page(dose_report) as page:
        assert {"home", "clinic"} <= set(read_svg_texts(page, "curves-average_precision"))
        assert "“home” up to 60, “clinic” up to 100" in page.text_content("#learning-curves")
        rows = download_rows(page, "curves-average_precision")
    assert rows.groupby("phase").time.max().to_dict() == {"home": 60, "clinic": 100}


def test_an_experiment_has_intervals_by_condition_and_factor(
    open_page, experiment_report, experiment
):
    items = experiment.read_rows("items").to_pandas()
    with open_page(experiment_report) as page:
        cells = dict(read_cells(page, "#conditions"))
        rows = pd.concat(
            download_rows(page, f"accuracy-by-{k}") for k in ("condition", "frequency")
        )
    for level, own in {
        "2x2": items.query("condition == '2x2'"),
        "f, frequency=3": items.query("condition == 'f' and word in ['w1', 'w2', 'w3', 'w4']"),
    }.items():
        expected = compute_t_interval(own.groupby("learner").predicted.mean())
        assert parse_numbers(cells[level]) == pytest.approx(expected, abs=6e-4)
        assert list(rows.set_index("level").loc[level, "mean":"n"]) == pytest.approx([*expected, 5])


def test_the_words_have_one_filter_and_the_order_of_the_paragraph(
    open_page, small_report, two_cohorts
):
    words = two_cohorts.words.assign(name=lambda rows: rows.word + ":" + rows.category)
    counts = words.query("cohort == '=1+1'").name.value_counts()
    with open_page(small_report, changes_state=True) as page:
        text = page.text_content("#words")
        assert (
            "at least half" in text
            and page.is_visible("td .gold")
            and page.is_visible("td.learners")
        )
        page.click("#word-more")
        names = page.locator("td.word button").all_text_contents()
        cells = read_cells(page, "#word-search")
        page.check("#word-rare")
        assert f"of {len(counts)} words" in page.text_content("#word-count")
    assert set(names) == set(counts.index[counts >= 4]) < set(counts.index)
    leaders = (f"{name} ({row[-1]})" for name, row in zip(names[:5], cells[:5], strict=True))
    assert f"most of all {', '.join(leaders)}." in text
    differences = [float(each[-1]) for each in cells]
    assert differences == sorted(differences, reverse=True)
    for name, (word_cell, learners, *_) in zip(names, cells, strict=True):
        word, _, category = name.rpartition(":")
        assert set(word_cell.removeprefix(name).split(", ")) == {word, f"{word}!", category}
        assert learners == f"{counts[name]} of 7"


def test_after_back_the_words_show_the_measure_that_is_named(open_page, small_report, two_cohorts):
    with open_page(small_report, changes_state=True) as page:
        page.get_by_label("Score").select_option("acquisition")
        page.goto("about:blank")
        page.go_back()
        page.evaluate("new Promise(resolve => setTimeout(resolve, 20))")
        assert page.get_by_label("Score").input_value() == "acquisition"
        assert page.locator("th.number small").all_text_contents() == ["acquisition"] * 2
        word, score = (
            page.text_content("td.word button"),
            float(read_cells(page, "#word-search")[0][5]),
        )
    means = two_cohorts.table("words", cohort="=1+1", word=word)
    assert score == pytest.approx(means.acquisition.mean(), abs=6e-4)
    assert score != pytest.approx(means.vocabulary.mean(), abs=6e-4)


def test_words_are_found_and_stay_text(open_page, small_report, two_cohorts, special_words):
    with open_page(small_report, changes_state=True) as page:
        for word in special_words:
            page.fill("#word-query", word)
            cells = read_cells(page, "#word-search")[0]
            assert cells[0].startswith(f"{word}:")
            assert cells[6] == ", ".join(list(two_cohorts.meaning("=1+1", word))[:5])
        page.locator("td.word button").first.click()
        assert page.locator(".opened b").all_text_contents() == ["<script>", "=1+1", "gold"]
        assert page.locator("script").count() == 2
        page.fill("#word-query", "zebra")
        assert page.text_content("#word-count") == "No word matches."


def test_the_provenance_repeats_the_report(open_page, width, dose_report, dose_results, command):
    with open_page(dose_report) as page:
        name, scenario = download_file(page, "#provenance a[download]")
        commands = page.text_content("#provenance pre").splitlines()
        assert "statsmodels" in page.text_content("#provenance")
    options = "--measure=average_precision '--baseline=ביקורת' --criterion=0.4"
    assert commands == [f"agentlex run {name} --out=repeat", f"agentlex report repeat {options}"]
    assert b'"environment.distractors" = [' in scenario
    if width < 1000:
        return  # The download is the same at both widths.
    Path(name).write_bytes(scenario)
    for path in (dose_results.directory / dose_results.manifest["input_directory"]).iterdir():
        path.copy_into(".")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(style, "FORMATS", ("svg",))
        assert command(f"run {name} --out=repeat --jobs=1")[0] == 0
        assert command(" ".join(shlex.split(commands[1])[1:]))[0] == 0
    first, second = (
        re.sub(r"\d{4}-\d\d-\d\d( at \d\d:\d\d)?", "", path.read_text("utf-8"))
        for path in (dose_report.path, Path("repeat/report.html"))
    )
    assert first == second


def test_a_cohort_keeps_its_colour(open_page, large_report):
    """Each figure has the colours of the cohorts in its data, which here follow their family."""
    families = large_report.data["sweep-noise-acquisition"].cohort.str.rpartition(" (")[0].unique()
    colours = dict(zip(families, map(style.get_colour, range(len(families))), strict=True))
    palette = "|".join(map(style.get_colour, range(style.MAX_LINES)))
    with open_page(large_report) as page:
        for name, data in large_report.data.items():
            if not name.startswith("by-"):
                expected = {colours[each.rpartition(" (")[0]].lower() for each in data.cohort}
                assert set(re.findall(palette, read_svg(page, name), re.IGNORECASE)) == expected


def test_a_share_of_words_is_not_labelled_vocabulary(open_page, small_report):
    with open_page(small_report) as page:
        assert "Vocabulary" in read_svg_texts(page, "curves-vocabulary")
        assert "Share in vocabulary" in read_svg_texts(page, "by-category")
        assert "Difference in share in vocabulary" in read_svg_texts(
            page, "by-category-differences"
        )
        assert page.text_content("th.number small") == "share in vocabulary"


def test_the_cave_has_its_gap_and_its_whole_tree(open_page, cave_report, cave):
    scores = cave.final_scores().pivot(index="learner", columns="measure", values="value")
    gap, low, high = compute_t_interval(scores.noun_accuracy - scores.verb_accuracy)
    counts = cave.table("verbs").query("word == 'go'")[["train", "test", "correct"]].sum()
    with open_page(cave_report) as page:
        expected = f"noun–verb gap of {gap:+.3f} (95% interval {low:.3f} to {high:.3f}; 3 learners)"
        assert expected in page.text_content(".finding")
        cells = f"{counts.train:.0f}", f"{counts.test:.0f}", f"{counts.correct / counts.test:.3f}"
        assert ["go", *cells] in read_cells(page, "#nouns-and-verbs")
        names = [name for name in cave_report.figures if name.startswith("intention-tree")]
        texts = [text for name in names for text in read_svg_texts(page, name)[1:]]
    outline = cave_report.data["intention-tree"].text
    assert len(names) > 1 and [text.split("  ")[-1] for text in texts] == list(outline)


def test_other_scripts_render_or_their_font_is_named(open_page, dose_report):
    with open_page(dose_report) as page:
        assert "猫 dose" in read_svg_texts(page, "sweep-distractors-average_precision")
        notes = page.locator("#font-note").all_text_contents()
        assert notes == list(dose_report.problems)
        assert bool(notes) == bool(fonts.find_missing_characters("猫"))
        assert all("猫 (U+732B)" in note and "install Noto Sans CJK." in note for note in notes)
        # A right-to-left name is isolated, so that it cannot reorder the numbers after it.
        assert page.text_content(".finding bdi") == "ביקורת"


def test_the_dark_theme_follows_the_system_and_the_button(open_page, small_report):
    def measure_brightness(selector):
        image = Image.open(BytesIO(page.locator(selector).first.screenshot())).convert("L")
        return np.median(image), np.ptp(np.asarray(image))

    with open_page(small_report, changes_state=True) as page:
        assert measure_brightness("img")[0] == 255
        page.emulate_media(color_scheme="dark")
        for selector in ("img", ".finding", "#final-scores table"):
            background, contrast = measure_brightness(selector)
            assert background < 40 and contrast > 180, selector
        page.emulate_media(media="print")
        assert page.eval_on_selector("img", "e => getComputedStyle(e).filter") == "none"
        page.emulate_media(media="screen")
        page.click("#theme")
        assert measure_brightness("img")[0] == measure_brightness(".finding")[0] == 255
