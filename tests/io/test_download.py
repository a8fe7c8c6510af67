import csv
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agentlex import AgentlexError, DataFiles, InputError
from agentlex.cli import invoke
from agentlex.io import download
from agentlex.io.download import fetch
from agentlex.io.sources import SOURCES, get_source_directory


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTLEX_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def server(monkeypatch):
    """Stands in for GitHub, with made-up files under the real names."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.paths.append(self.path)
            self.send_response(served.status)
            body = served.files.get(self.path.rpartition("/")[2], served.body)
            self.send_header("Content-Length", str(len(body) + served.withheld))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("pairs.dev")
        member.size = 5
        archive.addfile(member, io.BytesIO(b"pairs"))
    for name in ("fazly", "xsl"):
        pin = replace(SOURCES[name].download, sha256=hashlib.sha256(packed.getvalue()).hexdigest())
        monkeypatch.setitem(SOURCES, name, replace(SOURCES[name], download=pin))
    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.paths, served.status, served.body, served.withheld = [], 200, packed.getvalue(), 0
        served.files = {}
        served.url = f"http://127.0.0.1:{served.server_port}"
        monkeypatch.setattr(download, "GITHUB", served.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def list_files(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*"))


def test_fetch_credits_checks_and_unpacks(server, data, capsys):
    assert invoke(["fetch", "fazly"]) == 0
    message = capsys.readouterr().out
    assert all(part in message for part in ["eringrant", "No licence", "Theakston", str(data)])
    pin = SOURCES["fazly"].download
    assert server.paths == [f"/{pin.repository}/{pin.commit}/{pin.path}"]
    assert list_files(data) == ["fazly", "fazly/data_lexicon.tgz", "fazly/pairs.dev"]
    (data / "fazly/pairs.dev").unlink()
    assert (fetch("fazly") / "pairs.dev").read_text() == "pairs"
    assert len(server.paths) == 1


def test_a_damaged_copy_is_fetched_again_from_a_mirror(server, data):
    (data / "xsl").mkdir(parents=True)
    (data / "xsl/xsl_datasets.rda").write_text("half")
    assert (fetch("xsl", f"{server.url}/copy/") / "xsl_datasets.rda").read_bytes() == server.body
    assert server.paths == ["/copy/xsl_datasets.rda"]


def test_a_file_with_no_checksum_is_not_fetched_from_an_http_mirror(server, data):
    with pytest.raises(InputError, match="not an https:// URL"):
        fetch("chains", server.url)
    assert server.paths == list_files(data) == []


@pytest.mark.parametrize(
    ("fault", "value", "message"),
    [("status", 404, "status 404"), ("body", b"Sign in", "checksum"), ("withheld", 9, "Try again")],
)
def test_a_failed_download_leaves_nothing(server, data, fault, value, message):
    setattr(server, fault, value)
    with pytest.raises(AgentlexError, match=message):
        fetch("fazly")
    assert list_files(data) == []


@pytest.mark.parametrize("damaged", [False, True])
def test_nltk_packages(data, monkeypatch, damaged):
    """NLTK refuses servers on this machine, so its index is a file in its data directory."""
    import nltk

    monkeypatch.setattr(nltk.data, "path", list(nltk.data.path))
    mirror = data / "nltk_data/mirror"
    mirror.mkdir(parents=True)
    packages = ""
    for name in ("wordnet", "verbnet"):
        path = mirror / f"{name}.zip"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(f"{name}/README", "made")
        checksum = hashlib.sha256(path.read_bytes() + b"!" * damaged).hexdigest()
        packages += (
            f'<package id="{name}" subdir="corpora" url="{path.as_uri()}" unzip="1" '
            f'size="{path.stat().st_size}" unzipped_size="4" sha256_checksum="{checksum}"/>'
        )
    index = mirror / "index.xml"
    index.write_text(f"<nltk_data><packages>{packages}</packages></nltk_data>")
    if damaged:
        with pytest.raises(AgentlexError, match="NLTK could not download"):
            fetch("nltk", index.as_uri())
        assert list_files(data / "nltk_data/corpora") == []
    else:
        assert (fetch("wordnet", index.as_uri()) / "corpora/verbnet/README").read_text() == "made"


def test_pins_match_the_real_files(real_data):
    for name in ("fazly", "xsl"):
        pin = SOURCES[name].download
        file = real_data / name / pin.path.rpartition("/")[2]
        assert hashlib.sha256(file.read_bytes()).hexdigest() == pin.sha256


@pytest.mark.parametrize("name", sorted(SOURCES))
def test_missing_data_says_how_to_get_it(name, data, tmp_path):
    path = SOURCES[name].file or f"{name}/file"
    with pytest.raises(InputError) as refusal:
        DataFiles(tmp_path).find(path)
    advice, directory = str(refusal.value).rpartition(f"{path}. ")[2], get_source_directory(name)
    assert directory.parent == data
    assert (str(directory) if SOURCES[name].manual_steps else f"agentlex fetch {name}") in advice


def test_names_that_cannot_be_fetched(capsys):
    assert invoke(["fetch", "alfred"]) == 2
    assert "download_data.sh json" in capsys.readouterr().err
    with pytest.raises(InputError, match="Did you mean 'fazly'"):
        fetch("fazli")


# Made-up participants, under the sources' column names and in R's quoting.
ZETTERSTEN = """\
"ResponseID" "Age" "expName" "trialKind" "trialID" "trialOrder" "label" "targetRole" \
"distracter1Role" "distracter2Role" "distracter3Role" "response" "responseRole"
"R_secret" 99 "exp1" "test" 1 1 NA 8 1 3 NA 3 3
"R_secret" 99 "exp1" "training" 1 2 "dax" 5 2 1 6 1 6
"R_secret" 99 "exp1" "training" 2 1 "wug" 2 1 3 4 2 2
""".replace(" ", "\t")
YUROVSKY_FRANK = """\
"","subid","trial.num","itemNum","trialType","chosen","kept","numPic","interval"
"1","77",7,0,"Same","Novel1","Novel1","3","1"
"2","77",8,1,"{}","Novel2","Novel3","3","1"
"""
MACDONALD = """\
"trial.num","numPic","itemNum","trialType","chosen","chosenIdx","kept","keptIdx","intervalNum",\
"trial_category","subid","final_faceIdx"
4,4,0,"Switch","tomato",2,"",0,0,"example",9,2
5,4,0,"Switch","Novel1",1,"Novel2",3,0,"exposure",9,3
6,4,0,"Switch","Novel2",0,"Novel2",3,0,"test",9,-1
7,4,1,"Same","Novel4",2,"Novel4",2,0,"exposure",9,-1
8,4,1,"Same","Novel5",0,"Novel4",2,0,"test",9,-1
"""


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def get_shared_objects(first, second):
    return set(first["objects"].split()) & set(second["objects"].split())


@pytest.fixture
def responses(server, data, capsys):
    server.files = {
        "CrossSit.txt": ZETTERSTEN.encode(),
        "exp1_long.csv": YUROVSKY_FRANK.format("Switch").encode(),
        "exp2_long.csv": YUROVSKY_FRANK.format("New Label").encode(),
        "soc-xsit-expt2-finalData.csv": MACDONALD.encode(),
    }
    assert invoke(["fetch", "responses"]) == 0
    output = capsys.readouterr().out
    assert "cannot download kachergis-yu-2017" in output and "No checksum is known" in output
    return data / "responses"


def test_responses_are_converted_once_and_no_source_file_is_kept(responses, server, data):
    expected = [each.file for each in SOURCES.values() if each.download and each.file]
    assert list_files(data) == sorted({"responses", *expected} - {"chains/carr-2020.csv"})
    assert (responses / "zettersten-2018.csv").read_text().splitlines()[1:] == [
        "1,exp1,1,train,wug,o1 o2 o3 o4,wug,o2,o2",
        "1,exp1,2,train,dax,o1 o2 o5 o6,dax,o6,o5",
    ]
    assert fetch("zettersten-2018") == responses
    assert len(server.paths) == 4


@pytest.mark.parametrize(("number", "kind", "word"), [(1, "switch", "w2"), (2, "new-label", "w4")])
def test_first_trials_of_yurovsky_and_frank_are_reconstructed(responses, number, kind, word):
    rows = read_rows(responses / f"yurovsky-frank-2015-exp{number}.csv")
    assert [(row["trial"], row["word"], row["trial_type"]) for row in rows] == [
        *[("1", "w1", "exposure"), ("2", "w2", "exposure")],
        *[("3", "w1", "same"), ("4", word, kind)],
    ]
    assert {row["condition"] for row in rows} == {"3-referents-interval-1"}
    assert get_shared_objects(rows[0], rows[2]) == {rows[0]["response"]} == {rows[2]["response"]}
    assert get_shared_objects(rows[1], rows[3]) == {rows[3]["target"]}
    assert rows[3]["target"] not in (rows[1]["response"], rows[3]["response"])


def test_gaze_marks_the_object_at_its_position(responses):
    cued, switch, uncued, same = read_rows(responses / "macdonald-2017-exp2.csv")
    assert cued["response"] != cued["cue.gaze"] == switch["target"] == switch["response"]
    assert (switch["trial_type"], same["trial_type"]) == ("switch-after-gaze", "same")
    assert same["response"] != same["target"] == uncued["response"]
    assert not uncued["cue.gaze"]


def test_chains_are_converted_from_a_file_that_the_user_supplies(server, data):
    generations = [
        {"generation_number": number, "productions": [number] * 64, "data_out": [[[1, 2], 3]]}
        for number in (0, 1)
    ]
    (data / "chains").mkdir(parents=True)
    source = json.dumps({"chains": [{"chain_id": 5, "generations": generations}]})
    (data / "chains/exp2_chains.json").write_text(source)
    lines = (fetch("chains") / "carr-2020.csv").read_text().splitlines()
    assert (len(lines), lines[11], lines[75]) == (129, "5,0,1,2,a,", "5,1,1,2,b,d")
    assert server.paths == []


@pytest.mark.parametrize("name", ["zettersten-2018", "chains"])
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", ZETTERSTEN.partition("\n")[0].encode()])
def test_another_file_is_not_converted(server, data, name, body):
    server.body = body
    with pytest.raises(AgentlexError, match="is not the file that"):
        fetch(name)
    assert list_files(data) == []
