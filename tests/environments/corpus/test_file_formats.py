import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError
from agentlex.environments.corpus import corpus_files, items
from agentlex.environments.corpus.corpus_files import read_corpus
from agentlex.environments.corpus.lexicon_files import read_lexicon

names = st.sampled_from(["NA", "null", "None", "true", "007", "7", "niño", "猫", "it's"])
words = st.tuples(names, st.sampled_from(["N", "V"]))
pair_strategy = st.tuples(st.lists(words, min_size=1, max_size=4), st.lists(names, max_size=4))


def format_json_lines(pairs):
    return "\n".join(
        json.dumps({"words": [w for w, _ in u], "categories": [c for _, c in u], "scene": scene})
        for u, scene in pairs
    )


def format_csv(pairs):
    rows = ([*zip(*u, strict=True), scene] for u, scene in pairs)
    cells = (['"NA"' if cell == "NA" else cell for cell in map(" ".join, row)] for row in rows)
    return "Utterance;Categories;Scene\n" + "\n".join(map(";".join, cells))


def format_lab_text(pairs):
    return "".join(
        f"{n}-----\nSENTENCE: {' '.join(map(':'.join, u))} \nSEM_REP:  ,{','.join(scene)}\n"
        for n, (u, scene) in enumerate(pairs)
    )


WRITERS = {
    "c.jsonl": format_json_lines,
    "c.csv": format_csv,
    "c.txt": format_csv,
    "c.dev": format_lab_text,
}


def decode_rows(rows, named):
    ends = zip(rows.offsets, rows.offsets[1:], strict=False)
    return [[named[code] for code in rows.values[start:stop]] for start, stop in ends]


@pytest.mark.parametrize("name", WRITERS)
@given(st.lists(pair_strategy, min_size=1, max_size=5))
def test_every_format_round_trips(write_file, name, pairs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(items, "CELL_CHUNK_SIZE", 2)
        patch.setattr(corpus_files, "CELL_CHUNK_SIZE", 2)
        corpus = read_corpus(write_file(WRITERS[name](pairs), name), with_scenes=True)
    utterances = decode_rows(corpus.words, list(zip(corpus.lemmas, corpus.tags, strict=True)))
    assert list(zip(utterances, decode_rows(*corpus.scenes), strict=True)) == pairs


meanings = st.dictionaries(
    names | st.just("living thing#1"), st.floats(0, 9), min_size=1, max_size=3
)


@given(st.dictionaries(words, meanings, min_size=1, max_size=4))
def test_both_lexicon_formats_round_trip(write_file, entries):
    table = "word\tcategory\tfeature\tweight\n" + "".join(
        f"{word}\t{tag}\t{feature}\t{str(weight).replace('.', ',')}\n"
        for (word, tag), meaning in entries.items()
        for feature, weight in meaning.items()
    )
    lab = "\n\n".join(
        f"{word}:{tag} " + "".join(f"{feature}:{weight}," for feature, weight in meaning.items())
        for (word, tag), meaning in entries.items()
    )
    assert (
        read_lexicon(write_file(table, "l.txt"))
        == read_lexicon(write_file(lab, "l.all"))
        == entries
    )


def test_a_tab_separated_lexicon_is_not_parsed_as_lab_format(write_file):
    assert read_lexicon(write_file("word\tfeature\nnoon\thour:12\n", "l.txt")) == {
        ("noon", ""): {"hour:12": 1}
    }


def test_missing_cells_as_r_writes_them(write_file):
    assert read_lexicon(write_file('word,category,feature,weight\n"NA",NA,"f",NA')) == {
        ("NA", ""): {"f": 1}
    }
    with pytest.raises(InputError, match="line 3: the weight is missing"):
        read_lexicon(write_file("word,feature,weight\na,f,0.1\na,g,\n"))


@pytest.mark.parametrize("name", WRITERS)
def test_letter_case_does_not_split_a_category(write_file, name):
    pairs = [([("a", "Det"), ("dog", "N")], ["x"]), ([("dog", "n"), ("the", "DET")], ["x"])]
    corpus = read_corpus(write_file(WRITERS[name](pairs), name), with_scenes=True)
    assert (corpus.lemmas, corpus.tags) == (["a", "dog", "the"], ["Det", "N", "Det"])
    assert corpus.words.values.tolist() == [0, 1, 1, 2]


def test_missing_ages_and_categories(write_file):
    from_r = write_file("utterance,categories,age\na b,NA,NA\nc,NA,20")
    from_python = write_file('{"words": ["a"], "age": NaN}\n{"words": ["c"], "age": 20}', "c.jsonl")
    for corpus in (read_corpus(from_r, False), read_corpus(from_python, False)):
        assert (corpus.tags, str(corpus.ages.tolist())) == ([], "[nan, 20.0]")
    with pytest.raises(InputError, match="line 3: the age is -1"):
        read_corpus(write_file("utterance,age\na,1\nb,-1"), False)


PAIRS = [([("the", "D"), ("dog", "N")], ["one", "pet"])] * 2
SAMPLES = {name: write(PAIRS) for name, write in WRITERS.items()}
SAMPLES |= {"l.csv": "word,feature,weight\ndog,pet,0.5\n", "l.all": "dog:N pet:0.5,fur:1,\n"}
noise = st.lists(st.sampled_from([*'"[]{},;:\n\t -1', "null", "{}", "true"]), max_size=4).map(
    "".join
)


@pytest.mark.parametrize("name", SAMPLES)
@given(st.floats(0, 1), st.integers(0, 8), noise)
def test_corrupt_file_is_read_or_refused_by_name(write_file, name, position, length, inserted):
    start = int(position * len(SAMPLES[name]))
    path = write_file(SAMPLES[name][:start] + inserted + SAMPLES[name][start + length :], name)
    try:
        assert read_lexicon(path) if name.startswith("l") else read_corpus(path, True).lemmas
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.csv", 'utterance,scene\na,x\nb,"toy, round"', "line 3: scene has the item 'toy,'"),
        ("c.csv", "utterance,scene\nb,toy;round", "line 2: scene .* spaces alone"),
        ("c.csv", 'utterance,scene\n"look, a ball",toy', "line 2: utterance has the item 'look,'"),
        ("c.csv", "utterance,scene,participant\na,x,1", "Did you mean 'child'"),
        ("c.csv", "utterance,scene,age (months)\na,x,1", "Did you mean 'age'"),
        ("c.csv", "utterance,scene,POS\na,x,N", "Did you mean 'categories'"),
        ("c.jsonl", '{"words": ["a"], "tags": ["N"], "scene": []}', "Did you mean 'categories'"),
        ("c.jsonl", '{"words": [], "scene": []}\n{"word": []}', "line 2: .* mean 'words'"),
        ("c.dev", "sentence: a\nsem_rep: x\nSENTENCE: b\nSEM_REP: y", "line 1: "),
        ("c.tab", "cues\toutcomes\tfrequency\na\tx\t0.5", "line 2: frequency must be a whole"),
        ("c.tab", "cues\toutcomes\tfrequency\na\tx\t1e12", "limit of 10,000,000 events"),
        ("l.csv", "word,pos,feature\nball,N,toy", "Did you mean 'category'"),
        ("l.csv", "word,feature,weights\nball,toy,1", "Did you mean 'weight'"),
        ("l.csv", 'word,feature\nball,"toy, round"', "line 2: .* a row of its own"),
        ("l.csv", "word,category,feature,weight\na,N,x,1\na,n,x,2", "line 3: .* another weight"),
        ("l.all", "ball:N toy:0.6,round:0.4,\nball:N toy:0.1,", "line 2: .* another entry"),
        ("l.all", "ball:N toy:0.6,toy:0.4,", "line 1: .* two weights"),
    ],
)
def test_ambiguous_file_is_refused(write_file, name, text, message):
    path = write_file(text, name)
    with pytest.raises(InputError, match=message):
        read_lexicon(path) if name.startswith("l") else read_corpus(path, True)


@pytest.mark.parametrize("name", WRITERS)
def test_gzip_file_reads_like_the_plain_file(write_file, name):
    corpus = read_corpus(write_file(gzip.compress(SAMPLES[name].encode()), f"{name}.gz"), True)
    assert (corpus.lemmas, decode_rows(*corpus.scenes)) == (["the", "dog"], [["one", "pet"]] * 2)


@pytest.mark.parametrize(
    "text",
    [
        'cues\toutcomes\n"a_b\tx_y\n"a_b\tx_y\nNA\t\n',
        'Cues\tOutcomes\tFrequency\n"a_b\tx_y\t2\nc\tz\t0\nNA\t\t1\n',
        'Title\noutcomes,cues,frequency\nx_y,"""a_b",2\n,NA,1\n',
    ],
)
def test_pyndl_events_are_utterances_and_scenes(write_file, text):
    corpus = read_corpus(write_file(gzip.compress(text.encode()), "events.tab.gz"), True)
    assert decode_rows(corpus.words, corpus.lemmas) == [['"a', "b"], ['"a', "b"], ["NA"]]
    assert decode_rows(*corpus.scenes) == [["x", "y"], ["x", "y"], []]


cell_strategy = st.lists(st.sampled_from([*"ab_ÿ語 \t\n\xa0\0", "a" * 7, "a" * 16])).map("".join)


@pytest.mark.parametrize("bucket_count", [1, 64])
@given(st.lists(cell_strategy), st.sampled_from([None, "_"]))
def test_items_are_those_of_str_split_in_order_of_appearance(bucket_count, cells, separator):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(items, "CELL_CHUNK_SIZE", 2)
        patch.setattr(items, "_BUCKET_COUNT", bucket_count)
        encoder = items.ItemEncoder(separator)
        encoder.add(cells)
    rows, names = encoder.build_column()
    expected = [list(filter(None, map(str.strip, cell.split(separator)))) for cell in cells]
    assert decode_rows(rows, names) == expected
    assert names == list(dict.fromkeys(name for row in expected for name in row))
