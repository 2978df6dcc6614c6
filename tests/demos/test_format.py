import gzip
import json
import os
import random
import re
from pathlib import Path

import pytest

from dialrl.acts import Act, Condition, Heard, Record, Turn
from dialrl.demos import archives, importers, jsonl
from dialrl.errors import UserError
from dialrl.simulators import logs
from tests.demos.corpora import (
    CALL,
    FORMAT_V1,
    UNIFIED,
    actions,
    assert_same,
    belief_in,
    line,
    load,
    loaded,
)

CLEAN = FORMAT_V1.read_text() * 3
GOOD = line({"food": "chinese"})


@pytest.fixture
def read(tmp_path):
    def read(content, name="mine.jsonl", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load(tmp_path / name, **options)

    return read


def test_version_1_keeps_its_meaning(read):
    """format_v1.jsonl must never change: it stands for the files that users have written."""
    examples = read(CLEAN).examples

    assert actions(examples, 0) == ["confirm_food", "request_area", "request_pricerange"]
    assert belief_in(examples, 0, "food") == {"chinese": 0.75, "italian": 0.25}
    assert belief_in(examples, 1, "food") == {"chinese": 1.0}
    assert belief_in(examples, 2, "area") == {None: 0.5, "dontcare": 0.5}
    assert actions(examples, 1) == ["inform", "inform_byname", *["inform_alternatives"] * 2, "bye"]
    assert belief_in(examples, 3, "pricerange") == {"expensive": 1.0}
    assert belief_in(examples, 3, "area") == {"west": 1.0}


def test_the_example_in_the_docs_is_read_whole(read):
    page = (Path(__file__).parents[2] / "docs" / "reference" / "demonstrations.md").read_text()
    example = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    corpus = read(f"{json.dumps(example)}\n" * 6)

    assert actions(corpus.examples) == ["request_area", "inform", "inform_byname", "bye"]
    assert corpus.tally.keys() == {logs.RULES}


@pytest.mark.parametrize(
    "messy",
    [
        "\n \n" + CLEAN.replace("\n", "\n\n\t\n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        ("\ufeff" + FORMAT_V1.read_text()) * 3,
        CLEAN.encode("utf-16"),
        re.sub(r'"[^"]*"', lambda text: text[0].upper(), CLEAN),
        CLEAN.replace('"chinese"', '" Chinese "').replace("dontcare", "don't care"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["blank lines", "CRLF", "CR", "BOMs", "UTF-16", "capitals", "spellings", "gzip"],
)
def test_a_messy_file_gives_the_clean_result(read, messy):
    clean, found = read(CLEAN), read(messy, "messy.txt")

    assert_same(found.examples, clean.examples)
    assert found.tally == clean.tally


def test_a_folder_stands_for_its_files_in_order(read, tmp_path):
    folder = tmp_path / "logs"
    (folder / "b").mkdir(parents=True)
    (folder / "a.jsonl").write_text(CLEAN)
    (folder / "b" / "c.jsonl.gz").write_bytes(gzip.compress(GOOD.encode()))
    (folder / "._a.jsonl").write_bytes(b"\0\5\26\7")  # macOS leaves these beside copies

    assert_same(load(folder).examples, read(CLEAN + GOOD).examples)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (GOOD[:40], "not one whole dialogue in JSON"),
        ("[1, 2]", "must be a JSON object"),
        ('{"turns": []}', "'version' is missing"),
        ('{"version": 2, "turns": []}', "format version 2. Upgrade dialrl"),
        ('{"version": 1, "turns": 3}', "'turns' must be a list"),
        (GOOD.replace('"system"', '"sytem"'), "no field 'sytem'"),
        (GOOD.replace('"inform"', '"inform", "p": 1.5'), "not between 0 and 1"),
        (GOOD.replace('"inform"', '"inform", "p": NaN'), "not between 0 and 1"),
        (GOOD.replace('"inform"', '"inform", "p": "high"'), "'p' must be a number"),
        ('{"version": 1, "turns": [{"user": [{"act": "ack"}, {"act": "bye"}]}]}', "add up to 2"),
        ('{"version": 1, "turns": [{"user": []}, {"user": []}]}', "only the last turn may lack"),
        (line([["food"]]), "must be [slot, value]"),
        (line({"food": ["thai"]}), "expected text"),
        (line([["food", "thai"]] * 33), "32 slots"),
        (line({"food": "café"}).encode("latin-1"), "not text in UTF-8"),
    ],
)
def test_a_broken_line_is_named(read, bad, cause):
    with pytest.raises(UserError, match=rf"mine\.jsonl, line 3: .*{re.escape(cause)}"):
        read(f"{GOOD}\r\n".encode() + (bad.encode() if isinstance(bad, str) else bad))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no dialogues"),
        ('{"version": 1, "turns": []}\n', "holds no dialogues. Dialogues skipped: no turns"),
        (GOOD * 5, "has too few dialogues to split 4:1:1: 5 with"),
        (line({}, {"act": "sing"}) * 9, "has too few .* no summary action for sing"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be read to its end"),
    ],
    ids=["empty", "no turns", "too few", "none usable", "cut off"],
)
def test_an_unusable_corpus_is_refused(read, content, cause):
    with pytest.raises(UserError, match=rf"mine\.jsonl {cause}"):
        read(content)


def test_a_corpus_of_another_domain_is_refused(read):
    with pytest.raises(UserError, match=r"line 2: .* another domain: 8 of its 9 .* battery \(8\)"):
        read(GOOD + line({"battery": "good"}) * 8)


def test_dialogues_that_name_another_domain_must_fit_closely(read):
    renamed = line({"food": "chinese"}, domain="my export") * 6
    foreign = line({"food": "chinese", "area": "west", "pricerange": "$$"}, domain="Paris")

    assert len(read(renamed).examples.dialogues) == 6
    with pytest.raises(UserError, match=r"line 101: .* another domain \(it is about Paris\)"):
        read(GOOD * 100 + foreign)


def test_an_early_offer_becomes_a_question_only_where_masks_and_the_log_allow(read):
    early = line({"area": "centre"}, {"act": "inform", "slots": {"name": "The Lucky Ladle"}})
    labelled = early.replace('"system"', '"action": "inform", "system"')
    unmasked = loaded("env2", domain="restaurants").simulator

    assert actions(read(early * 6).examples) == ["request_food"]
    assert actions(read(early * 6, simulator=unmasked).examples) == ["inform"]
    assert read(GOOD * 6 + labelled).tally == {logs.DROPPED: {"the mask forbids inform": 1}}


def test_unknown_words_are_counted_and_shown(read):
    odd = line({"food": "Martian\x1b[2J", "parking": "yes", "area": "west"})
    corpus = read(GOOD * 6 + odd + GOOD.replace('"inform"', '"hum"'))

    assert list(logs.table(corpus.tally)) == [
        f"{logs.UNKNOWN_ACTS}: 1",
        "      1  hum",
        f"{logs.UNKNOWN_SLOTS}: 1",
        "      1  parking",
        f"{logs.UNKNOWN_VALUES}: 1",
        "      1  food=martian",
    ]
    assert belief_in(corpus.examples, 6, "area") == {"west": 1.0}


def test_causes_beyond_those_shown_are_still_counted():
    lines = list(logs.table({logs.DROPPED: {f"cause {n}": n for n in range(1, 11)}}))

    assert lines[0] == "Turns dropped: 55"
    assert lines[-1] == "      3  2 others, listed in summary.json"


def test_the_closest_spelling_of_a_value_wins():
    spelling = logs.Spelling(["film"], {"film": [" up", "up", "Straße"]}, logs.Tally())
    written = [" up", "up", " UP", "Up", "STRASSE", "down"]

    found = [spelling.value("film", value) for value in written]

    assert found == [" up", "up", " up", "up", "Straße", None]


def test_an_import_is_cached_by_content(read, corpus_cache):
    first, moved = read(CLEAN), read(CLEAN, "moved.jsonl")
    assert len(list(corpus_cache.iterdir())) == 1
    assert_same(moved.examples, first.examples)
    assert moved[1:] == first[1:]

    edited = read(CLEAN.replace('"west"', '"east"'))
    assert belief_in(edited.examples, 3, "area") == {"east": 1.0}
    unmasked = read(CLEAN, simulator=loaded("env2", domain="restaurants").simulator)
    assert unmasked.examples.legal.sum() > first.examples.legal.sum()
    assert len(list(corpus_cache.iterdir())) == 3


def test_an_edit_to_an_importer_is_never_hidden_by_the_cache(read, monkeypatch):
    assert read(CLEAN + line({"zone": "west"})).tally[logs.UNKNOWN_SLOTS] == {"zone": 1}
    monkeypatch.setattr(logs, "_OTHER_NAMES", (("zone", "area"),))

    assert belief_in(read(CLEAN + line({"zone": "west"})).examples, -1, "area") == {"west": 1.0}


def test_conditions_are_written_and_read_and_those_beyond_the_tracker_are_counted(read, tmp_path):
    slots = ("food", Condition.of("=", "chinese", "italian")), ("area", Condition.of("!=", "west"))
    turns = (Turn((Heard(Act("inform", slots)),), Act("request", (("area", None),))),)
    corpus = read(jsonl.to_line(Record(turns)) * 6)

    assert next(jsonl.read(tmp_path / "mine.jsonl")).turns == turns
    assert belief_in(corpus.examples, 0, "food") == {"chinese": 0.5, "italian": 0.5}
    assert belief_in(corpus.examples, 0, "area") == {None: 1.0}
    assert list(corpus.tally[logs.CONDITIONS]) == ["area!=west"]


def test_a_bomb_or_a_pipe_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED", 2**20)
    with pytest.raises(UserError, match="unpacks to over 1 MB"):
        read(gzip.compress(b"\n" * 2**21))
    os.mkfifo(tmp_path / "pipe.jsonl")
    for path in (tmp_path / "pipe.jsonl", tmp_path):
        with pytest.raises(UserError, match=r"pipe\.jsonl is not a plain file"):
            load(path)


def spoilt(plain, rng):
    """A copy of some JSON with one part replaced."""
    if isinstance(plain, dict | list) and plain and rng.random() < 0.88:
        copy, at = (
            plain.copy(),
            rng.choice([*plain] if isinstance(plain, dict) else range(len(plain))),
        )
        copy[at] = spoilt(plain[at], rng)
        return copy
    texts = "", "\x1b]0;x\x07", "\ud800", "name", "none", "dontcare", "|", "a|b", "x" * 9999
    return rng.choice([None, True, -1, 10**30, 1e999, [], {}, [[]], {"<": []}, {"=": 1}, *texts])


def test_a_spoilt_file_of_any_format_is_read_or_refused_in_plain_words(tmp_path):
    rng, path, simulator, refused = random.Random(0), tmp_path / "log.json", loaded().simulator, 0
    formats = [
        (json.loads(CLEAN.splitlines()[1]), lambda: jsonl.read(path)),
        (json.loads(CALL), lambda: importers.read_dstc2(tmp_path)),
        ([UNIFIED], lambda: importers.read_unified(path, "restaurant", logs.Tally())),
    ]
    for plain, reader in formats * 150:
        path.write_text(json.dumps(spoilt(plain, rng)))
        try:
            records, tally = list(reader()), logs.Tally()
            codec = simulator.log_codec(records, tally)
            assert all(len([*codec.encode(each)]) == len(each.turns) for each in records)
            said = "".join(logs.table(tally))
        except UserError as error:
            said, refused = str(error), refused + 1
        assert said.isprintable()
        assert len(said) < 1000
    assert 100 < refused < 400


def test_a_damaged_or_unwritable_cache_costs_only_time(read, corpus_cache):
    first = read(CLEAN)
    (cached,) = corpus_cache.iterdir()
    cached.write_bytes(cached.read_bytes()[:-200])
    assert_same(read(CLEAN).examples, first.examples)

    cached.unlink()
    corpus_cache.rmdir()
    corpus_cache.touch()
    assert_same(read(CLEAN).examples, first.examples)
