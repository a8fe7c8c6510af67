"""`agentlex serve` as a user runs it, in Chromium."""

import base64
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import psutil
import pytest
lazy from playwright.sync_api import expect

import agentlex
from agentlex.io import extras

LAPTOP_WIDTH, PHONE_WIDTH = 1280, 360
TIMEOUT = 120_000
FIRST_COHORT = "<u>{{7*6}}</u>"

# Records, and refuses, any attempt of the server to reach another host.
LAUNCHER = """
import signal, sys
from agentlex.cli import main

def refuse_connection(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and sys.platform != "win32"):
        print(event, arguments, file=sys.stderr)
        raise OSError(event)

sys.addaudithook(refuse_connection)
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


@contextmanager
def start_server(directory, *arguments):
    """Stop it with Ctrl-C, and fail unless it exits at once with status 0."""
    has_assets = Path(sys.prefix, "share", "solara-assets2", "cdn").is_dir()
    if not has_assets or not find_spec("solara") or sys.platform == "win32":
        stop = pytest.fail if os.environ.get("AGENTLEX_REQUIRE_DATA") else pytest.skip
        stop("needs POSIX signals, the live extra, and its assets: run .ci/fetch-page-assets")
    command = [sys.executable, "-c", LAUNCHER, "serve", *arguments, "--plugins", "plugins"]
    variables = {
        "SOLARA_ASSETS_PROXY_LOCAL_ONLY": "true",
        "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "true",
    }
    with (directory / f"{arguments[0]}.log").open("w+") as log:
        process = subprocess.Popen(
            [*command, "--port", "0"],
            cwd=directory,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )
        try:
            line = process.stdout.readline() + process.stdout.readline()
            found = re.search(r"http://127\.0\.0\.1:(\d+)", line)
            assert found, Path(log.name).read_text()
            yield SimpleNamespace(url=found[0], port=int(found[1]), process=process, log=log)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
            assert Path(log.name).read_text() == ""
        finally:
            process.kill()
            process.communicate()


@pytest.fixture(scope="module")
def server(study_directory):
    with start_server(study_directory, "plugin.toml", "--set", "seed=4") as started:
        yield started


@pytest.fixture(scope="module")
def context(browser):
    expect.set_options(timeout=TIMEOUT)
    context = browser.new_context()
    context.set_default_timeout(TIMEOUT)
    # Without a GPU, Solara's progress bar takes more processor time than the page does.
    context.add_init_script("""
        const sheet = new CSSStyleSheet();
        sheet.replaceSync("* { animation: none !important; transition: none !important }");
        document.adoptedStyleSheets = [sheet];
    """)
    return context


@contextmanager
def open_page(context, server, width=LAPTOP_WIDTH):
    """Fail if the page requests another host, or reports an error."""
    page, problems = context.new_page(), []
    page.set_viewport_size({"width": width, "height": 800})
    # `page.route` would disable the cache, and each page would compile Solara's scripts again.
    session = context.new_cdp_session(page)
    session.send("Network.enable")
    patterns = [
        {"urlPattern": f"*://127.0.0.1:{server.port}/*", "block": False},
        {"urlPattern": "http{s}?://*:*/*", "block": True},
    ]
    session.send("Network.setBlockedURLs", {"urlPatterns": patterns})
    allowed = f"{server.url}/", f"blob:{server.url}/", "data:"
    page.on("request", lambda each: each.url.startswith(allowed) or problems.append(each.url))
    page.on("console", lambda each: each.type == "error" and problems.append(each.text))
    page.on("pageerror", lambda each: problems.append(str(each)))
    page.goto(server.url)
    wait_for_status(page, "Step 0")
    yield page
    page.close()
    assert problems == []


def wait_for_status(page, text):
    expect(page.locator(".status")).to_have_text(text)


def press(page, name):
    page.get_by_role("button", name=name).click()


def enter_text(page, label, text):
    field = page.get_by_role("textbox", name=label, exact=True)
    field.fill(text)
    field.press("Enter")
    return field


def select_option(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).select_option(option)


def get_card(page, title):
    return page.get_by_role("region", name=title)


def wait_for_labels(page, title, labels):
    """Wait until the card's figure is drawn, and has each of `labels` in its text."""
    image = get_card(page, title).locator("img")
    expect(image).not_to_have_js_property("naturalWidth", 0)
    while True:
        url = image.get_attribute("src")
        svg = ElementTree.fromstring(base64.b64decode(url.partition(",")[2]))
        text = " ".join(each.text or "" for each in svg.iterfind(".//{*}text"))
        if all(label in text for label in labels):
            return
        expect(image, f"{labels} are not all in {text!r}").not_to_have_attribute("src", url)


def assert_no_horizontal_overflow(page):
    overflow = "all => all.map(each => each.scrollWidth - each.clientWidth)"
    assert set(page.locator(".live, .live main, .live aside").evaluate_all(overflow)) == {0}


@pytest.mark.parametrize("width", [LAPTOP_WIDTH, PHONE_WIDTH])
def test_a_plugin_is_played_changed_and_saved(context, server, tmp_path, width):
    with open_page(context, server, width) as page:
        press(page, "Step")
        wait_for_status(page, "Step 1")
        expect(get_card(page, "Scenes")).to_contain_text("time: 3")
        wait_for_labels(page, "Curves", [FIRST_COHORT, "drawn"])
        press(page, "Reset")
        wait_for_status(page, "Step 0")

        if width == PHONE_WIDTH:
            page.get_by_role("link", name="Settings").click()
        expect(page.get_by_role("button", name="Save as")).to_be_in_viewport()
        rate = enter_text(page, "rate", "7")
        expect(page.get_by_role("alert")).to_have_text(
            f"cohort.{FIRST_COHORT}.params.rate: 7 is not allowed. Give a number from 0.001 to 1."
        )
        expect(rate).to_have_value("0.5")
        page.get_by_role("slider", name="rate").press("Home")
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(rate).to_have_value("0.001")
        enter_text(page, "limit", "9")
        page.get_by_role("checkbox", name="is_noisy").click()
        press(page, "Save as a scenario file")
        command = shlex.split(page.locator(".saved").inner_text().splitlines()[-1])
        results = agentlex.run(command[2], tmp_path, plugins=command[4], jobs=1)
        stored = results.manifest["scenario"]
        assert (stored["seed"], stored["cohort"][1]["environment"]["limit"]) == (4, 9)
        assert stored["cohort"][0]["params"] == {"rate": 0.001, "is_noisy": False, "fault": "none"}

        press(page, "▶")
        wait_for_status(page, "Step 3, finished")
        final = results.table("curves").query("time == 9 and measure == 'cosine' and learner < 5")
        means = final.groupby("cohort", observed=True)["value"].mean()
        expected = ["cosine", *(f"{means[name]:.4g}" for name in (FIRST_COHORT, "drawn"))]
        rows = get_card(page, "Scores").locator("tbody tr")
        expect(rows.nth(1).locator("td")).to_have_text(expected)
        expect(rows.last.locator("td")).to_have_text(["shown here", "5 of 8", "2 of 2"])

        enter_text(page, "Learner", "7")
        enter_text(page, "Words", "{{7*6}} zebra")
        meaning = results.replay(FIRST_COHORT, 7).meaning("{{7*6}}")
        cells = get_card(page, "Meanings").locator("td")
        weights = ", ".join(f"{name}\xa0{weight:.3g}" for name, weight in meaning.items())
        unknown = ["zebra", "", re.compile("never heard 'zebra'"), ""]
        expect(cells).to_have_text(["{{7*6}}", re.compile(r"\d"), weights, "{{7*6}}!", *unknown])
        assert_no_horizontal_overflow(page)

        # Users' text stays text, also in the message of a plugin's exception.
        enter_text(page, "Words", "")
        for word in ("<img/src=x>", "{{7*6}}", "**b**", "$x$", "猫"):
            expect(get_card(page, "Meanings").get_by_text(word, exact=True)).to_be_visible()
        for text in (FIRST_COHORT, "<i>pairs</i>, {{ 7 * 6 }} and **more**", "A <b>noisy</b>"):
            expect(page.locator("aside")).to_contain_text(text)
        select_option(page, "fault", "raise")
        wait_for_status(page, "Step 0")
        press(page, "Step")
        expect(page.get_by_role("alert")).to_contain_text("a <b>fault</b> (live_plugin.py, line")
        assert page.locator(".live :is(u, i, b, strong, img[src=x])").count() == 0
        assert_no_horizontal_overflow(page)

        # Pause and Reset both end Play, and Reset returns to step 0.
        select_option(page, "fault", "none")
        enter_text(page, "limit", "600")
        enter_text(page, "learners_shown", "1")
        expect(get_card(page, "Scores")).to_contain_text("1 of 8")
        for button in ("❚❚", "Reset"):
            press(page, "▶")
            expect(get_card(page, "Curves").locator("img")).to_be_visible()
            press(page, button)
            expect(page.get_by_role("button", name="Step")).to_be_enabled()
        page.wait_for_timeout(500)
        wait_for_status(page, "Step 0")


def test_each_kind_of_scenario_has_its_panels(context, study_directory):
    expected = {
        "experiment": {"Curves": "single learners", "Scenes": "condition: ", "Meanings": "w1"},
        "population": {"Network": "Words for object0 after 40 interactions", "Meanings": "object0"},
        "chain": {"Curves": "single replicates", "Meanings": "Object"},
        "episodes": {"Lattice": "The latest episode has", "Meanings": "Heard"},
    }
    expected_labels = {
        "experiment": ("Curves", ["2x2", "3x3"]),
        "population": ("Network", ["A", "committed"]),
        "chain": ("Curves", ["Generations", "survival"]),
        "episodes": ("Lattice", ["Lattice after action 0", "escape"]),
    }
    expected_fields = {
        "experiment": "designs",
        "population": "turnover",
        "chain": "generations",
        "episodes": "test_games",
    }
    with start_server(study_directory, "kinds.toml") as server, open_page(context, server) as page:
        enter_text(page, "checkpoints_per_step", "100")
        press(page, "Step")
        expect(page.locator(".status")).to_contain_text("finished")
        for cohort, cards in expected.items():
            select_option(page, "Cohort", cohort)
            expect(page.get_by_role("textbox", name=expected_fields[cohort])).to_be_visible()
            for width in (PHONE_WIDTH, LAPTOP_WIDTH):
                page.set_viewport_size({"width": width, "height": 800})
                for title, text in cards.items():
                    expect(get_card(page, title)).to_contain_text(text)
                assert_no_horizontal_overflow(page)
            wait_for_labels(page, *expected_labels[cohort])

        # Ctrl-C must not wait for a step that takes minutes.
        press(page, "Reset")
        wait_for_status(page, "Step 0")
        (study_directory / f"sleep-{server.process.pid}").touch()
        press(page, "▶")
        assert server.process.stdout.readline() == "sleeping\n"


def get_status(server, path, **headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    body = response.read() if response.status == 200 else b""
    connection.close()
    assert b"tally" not in body
    return response.status


def test_the_server_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr for each in sockets if each.status == "LISTEN"] == [
        ("127.0.0.1", server.port)
    ]


def test_the_server_serves_no_file_of_the_user(server):
    for prefix in ("", "/static", "/static/public", "/static/assets", "/static/public/../.."):
        for name in ("plugin.toml", "plugins/live_plugin.py"):
            assert get_status(server, f"{prefix}/{name}") == 404


def test_missing_assets_are_reported_once(server):
    for _ in range(2):
        assert get_status(server, "/_solara/cdn/missing@1.0.0/script.js") == 404
    assert Path(server.log.name).read_text().count("could not download its scripts") == 1
    server.log.seek(0)
    server.log.truncate()


def test_requests_of_other_sites_are_refused(server):
    rebound = f"other.invalid:{server.port}"
    path = "/jupyter/api/kernels/test/channels?session_id=test"
    upgrade = {
        "Cookie": "solara-session-id=test",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec_WebSocket_Version": "13",
        "Sec_WebSocket_Key": base64.b64encode(bytes(16)).decode(),
    }
    assert get_status(server, path, Origin=server.url, **upgrade) == 101
    for origin in ("http://other.invalid", "http://127.0.0.1:1", "null"):
        assert get_status(server, path, Origin=origin, **upgrade) == 403
    assert get_status(server, path, Host=rebound, Origin=f"http://{rebound}", **upgrade) == 403
    assert get_status(server, "/", Host=rebound) == 403
    assert get_status(server, "/", Host=f"localhost:{server.port}") == 200
    for destination, expected in (("document", 200), ("iframe", 403), ("script", 403)):
        headers = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": destination}
        assert get_status(server, "/", **headers) == expected


def test_another_page_in_the_browser_cannot_connect(context, server):
    class EmptyPage(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    connect = """url => new Promise(resolve => {
        const socket = new WebSocket(url);
        socket.onopen = socket.onerror = event => resolve(event.type);
    })"""
    with HTTPServer(("127.0.0.1", 0), EmptyPage) as other, context.new_page() as page:
        threading.Thread(target=other.handle_request, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        url = f"ws://127.0.0.1:{server.port}/jupyter/api/kernels/other/channels?session_id=other"
        assert page.evaluate(connect, url) == "error"


def test_a_busy_port_gets_one_message(cli):
    pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        status, _, error = cli("serve", "categories", "--port", port)
    assert status == 2
    assert re.fullmatch(rf"Error: --port {port}: cannot listen .* Give another port.*\n", error)


def test_a_missing_extra_gets_one_message(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "solara", None)
    declared = ["numpy", "nltk; extra == 'data'", "solara>=1.69; extra == 'live'"]
    monkeypatch.setattr(extras.metadata, "requires", lambda _: declared)
    status, _, error = cli("serve", "categories")
    assert status == 1
    assert error.endswith('extra "live". Install it with: pip install "solara>=1.69"\n')
