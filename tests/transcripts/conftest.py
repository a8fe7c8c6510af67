import json

import pytest

from agentlex.transcripts.build import build_corpus


@pytest.fixture
def write_chat(tmp_path):
    """Write a transcript. A turn is (speaker, spoken, %mor), or just the mother's %mor."""

    def write(
        name,
        *turns,
        child="Ada",
        age="2;00.00",
        language="eng",
        mother="MOT",
        corpus="made",
        code="CHI",
        sex="",
        headers=(),
    ):
        lines = [
            "@UTF8",
            "@Begin",
            f"@Languages:\t{language}",
            f"@Participants:\t{code} {child} Target_Child, {mother} Mother, FAT Father",
            f"@ID:\t{language}|{corpus}|{code}|{age}|{sex}|||Target_Child|||",
            f"@ID:\t{language}|{corpus}|{mother}|||||Mother|||",
            f"@ID:\t{language}|{corpus}|FAT|||||Father|||",
            *headers,
        ]
        for turn in turns or ["det|the n|ball ."]:
            speaker, spoken, mor = (mother, "words .", turn) if isinstance(turn, str) else turn
            lines += [f"*{speaker}:\t{spoken}", *([f"%mor:\t{mor}"] if mor else [])]
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([*lines, "@End", ""]), encoding="utf-8")
        return path

    return write


@pytest.fixture
def build_records(tmp_path):
    """Build the written transcripts with a small lexicon, and return summary and records."""
    lexicon = tmp_path / "meanings.csv"
    words = ["the", "ball", "dog", "be", "it", "not", "niño", "=1+1", "na", "007"]
    lexicon.write_text("word,feature\n" + "".join(f"{w},{w.upper()}\n" for w in words), "utf-8")

    def run(sources=tmp_path / "in", **options):
        summary = build_corpus(sources, tmp_path / "out", **{"lexicon": lexicon, **options})
        lines = (tmp_path / "out" / "scenes.jsonl").read_text("utf-8").splitlines()
        return summary, [json.loads(line) for line in lines]

    return run
