import json
import shutil
import tarfile
import zipfile

import pytest

from dialrl.demos import archives
from dialrl.errors import UserError
from dialrl.simulators.logs import DROPPED, RULES, SKIPPED
from tests.demos.corpora import (
    CALL,
    UNIFIED,
    actions,
    assert_same,
    belief_in,
    calls,
    load,
    unified,
    write_folder,
    write_tar,
)

THIRD_LOG = "data/Mar13_S0A0/voip-3/log.json"


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "calls", calls())


def test_a_call_becomes_beliefs_and_summary_actions(folder):
    examples = load(folder, "dstc2").examples

    assert actions(examples) == [
        "confirm_food",
        "request_area",
        "request_pricerange",
        "inform",
        "inform_byname",
        "inform_alternatives",
        "bye",
    ]
    assert belief_in(examples, 0, "food") == {"chinese": 0.75, None: 0.25}
    assert belief_in(examples, 1, "food") == {"chinese": 1.0}
    assert belief_in(examples, 2, "pricerange") == {None: 1.0}
    assert belief_in(examples, 3, "pricerange") == {"dontcare": 1.0}


def test_every_turn_is_kept_or_accounted_for(folder):
    corpus = load(folder, "dstc2")

    assert (corpus.turns, len(corpus.examples.action)) == (48, 42)
    assert corpus.tally == {
        DROPPED: {"no summary action for confirm-domain()": 6},
        RULES: {
            "bye answers a goodbye on which the log ends": 6,
            "an offer too early for the mask is taken as request_area": 6,
            "an offer is taken as inform": 6,
            "an offer is taken as inform_byname": 6,
        },
    }


def test_calls_are_the_same_however_they_are_stored(folder, tmp_path):
    backwards = dict(reversed(calls().items()))
    messy = {name: "\ufeff" + text.replace(", ", ",\r\n") for name, text in calls().items()}
    messy[THIRD_LOG] = CALL.replace("chinese", "Chinese").replace("inform", "INFORM")
    linked, beside = tmp_path / "linked", tmp_path / "beside"
    linked.mkdir()
    beside.mkdir()
    (linked / "data").symlink_to(folder / "data")
    (linked / "loop").symlink_to(linked)
    write_tar(beside / "calls.tar", calls())
    stores = [
        write_tar(tmp_path / "calls.tar.gz", calls()),
        write_tar(tmp_path / "calls.tar.xz", backwards),
        shutil.make_archive(tmp_path / "calls", "zip", folder),
        write_folder(tmp_path / "messy", messy),
        linked,
        beside,
    ]
    for store in stores:
        assert_same(load(store, "dstc2").examples, load(folder, "dstc2").examples)


def test_a_change_inside_a_folder_is_noticed(folder):
    load(folder, "dstc2")
    (folder / THIRD_LOG).write_text(CALL.replace("chinese", "italian"))

    assert belief_in(load(folder, "dstc2").examples, 22, "food") == {"italian": 1.0}


def test_an_archive_is_never_unpacked(tmp_path):
    inner = tmp_path / "inner"
    inner.mkdir()
    strays = {"../voip-up/log.json": CALL, f"{tmp_path}/voip-absolute/log.json": CALL}
    archive = write_tar(inner / "calls.tar", calls() | strays)

    assert len(load(archive, "dstc2").examples.dialogues) == 8
    assert set(tmp_path.rglob("*")) == {inner, archive}


def test_a_link_in_an_archive_is_refused(tmp_path):
    link = tarfile.TarInfo("data/voip-9/log.json")
    link.type, link.linkname = tarfile.LNKTYPE, THIRD_LOG
    with tarfile.open(write_tar(tmp_path / "calls.tar", calls()), "a") as tar:
        tar.addfile(link)

    with pytest.raises(UserError, match=r"voip-9/log\.json is a link"):
        load(tmp_path / "calls.tar", "dstc2")


@pytest.mark.parametrize("name", ["calls.tar.gz", "calls.tar.xz", "calls.tar.bz2", "calls.zip"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_cut_off_archive_is_refused(folder, tmp_path, name, share):
    shutil.make_archive(tmp_path / "calls", "zip", folder)
    archive = tmp_path / name if name.endswith("zip") else write_tar(tmp_path / name, calls())
    archive.write_bytes(archive.read_bytes()[: int(share * archive.stat().st_size)])

    with pytest.raises(UserError, match=f"{name} cannot be read to its end"):
        load(archive, "dstc2")


def test_a_tar_cut_between_two_calls_is_refused(tmp_path):
    archive = write_tar(tmp_path / "calls.tar", calls(8))
    with tarfile.open(archive) as tar:
        end = tar.getmembers()[-2].offset
    archive.write_bytes(archive.read_bytes()[:end])

    with pytest.raises(UserError, match="cannot be read to its end"):
        load(archive, "dstc2")


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (CALL[:500], "line 1 column"),
        (CALL.replace("slu-hyps", "hyps"), "the field 'slu-hyps' is missing"),
        (CALL.replace("0.75", "7.5"), "not between 0 and 1"),
        (None, "no log.json"),
    ],
    ids=["cut off", "no n-best list", "confidence", "absent"],
)
def test_a_broken_call_is_named(tmp_path, log, cause):
    files = {name: text for name, text in (calls() | {THIRD_LOG: log}).items() if text}

    with pytest.raises(UserError, match=f"calls.tar, call data/Mar13_S0A0/voip-3: .*{cause}"):
        load(write_tar(tmp_path / "calls.tar", files), "dstc2")


def test_calls_are_refused_on_a_domain_that_only_resembles_theirs(tmp_path):
    files = calls() | {THIRD_LOG: CALL.replace("the amber otter", "elsewhere")}

    with pytest.raises(UserError, match=r"voip-3: .* another domain \(it is about CamRestaurants"):
        load(write_tar(tmp_path / "calls.tar", files), "dstc2")


def test_a_corpus_in_the_wrong_place_or_layout_is_refused(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match="empty holds no DSTC2 calls"):
        load(tmp_path / "empty", "dstc2")
    with pytest.raises(UserError, match="empty holds no dialogues"):
        load(tmp_path / "empty")
    with pytest.raises(UserError, match="use demos=dstc2"):
        load(write_tar(tmp_path / "calls.tar", calls()))


def test_convlab_dialogues_of_this_domain_are_read_from_json_or_zip(tmp_path):
    text = json.dumps([UNIFIED] * 6 + [UNIFIED | {"domains": ["restaurant", "taxi"]}])
    (tmp_path / "dialogues.json").write_text("\ufeff" + text)
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/dialogues.json", text)

    corpus = load(tmp_path / "data.zip")

    assert actions(corpus.examples) == ["request_area", "inform", "inform_byname", "bye"]
    assert belief_in(corpus.examples, 0, "pricerange") == {"expensive": 1.0}
    assert corpus.tally[SKIPPED] == {"not about 'restaurant' alone": 1}
    assert_same(load(tmp_path / "dialogues.json").examples, corpus.examples)
    assert_same(load(tmp_path).examples, corpus.examples)


def test_a_broken_convlab_dialogue_is_named(tmp_path):
    broken = UNIFIED | {"dialogue_id": "dinner", "turns": [{"speaker": "user"}]}
    (tmp_path / "dialogues.json").write_text(json.dumps([UNIFIED, broken]))

    with pytest.raises(UserError, match="dialogue 'dinner': the field 'dialogue_acts' is missing"):
        load(tmp_path / "dialogues.json")


def load_unified(folder, dialogues):
    (folder / "dialogues.json").write_text(json.dumps(dialogues))
    return load(folder / "dialogues.json")


def test_sgd_intents_and_alternative_values_are_understood(tmp_path):
    offer = ("offer", "restaurant_name", "The Amber Otter", "Restaurants_1")
    turns = [
        unified(
            "user", ("inform_intent", "FindRestaurants"), ("inform", "food", "Chinese|Italian")
        ),
        unified("system", ("request", "area", "west|east")),
        unified("user", ("inform", "area", "west end|west"), ("inform", "price_range", "cheap")),
        unified("system", ("notify_failure",), ("req_more",)),
        unified("user", ("inform", "food", "chinese"), ("inform", "price_range", "expensive")),
        unified("system", ("inform_count", "count", "2"), offer),
        unified("user", ("request_alts",)),
        unified("system", offer),
        unified("user", ("select",), ("thank_you",)),
        unified("system", ("req_more",)),
    ]
    about = [{"domains": [name], "turns": turns} for name in ("Restaurants_1", "Restaurants_2")]
    corpus = load_unified(tmp_path, about * 3 + [{"domains": ["Hotels_1"], "turns": turns}])

    assert actions(corpus.examples) == [
        "request_area",
        "inform",
        "inform",
        "inform_alternatives",
        "reqmore",
    ]
    assert belief_in(corpus.examples, 0, "food") == {"chinese": 0.5, "italian": 0.5}
    assert belief_in(corpus.examples, 1, "area") == {"west": 1.0}
    assert corpus.tally.keys() == {SKIPPED, RULES}


def test_data_split_decides_what_is_learned_from(tmp_path):
    def split(*names):
        return load_unified(tmp_path, [UNIFIED | {"data_split": name} for name in names]).parts

    assert split("test", "dev", *["train"] * 6) == ["test", "validation", *["training"] * 6]
    assert split(*["train"] * 6) is None
    with pytest.raises(UserError, match="0 usable dialogues to train on"):
        split(*["test"] * 9)
    with pytest.raises(UserError, match="data_split is 'spare'"):
        split("spare")


@pytest.mark.parametrize("name", ["voip-1/log.json", "voip-1/unread.wav"])
def test_an_archive_bomb_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED", 2**20)
    with pytest.raises(UserError, match="unpacks to over 1 MB"):
        load(write_tar(tmp_path / "calls.tar.xz", {name: " " * 2**21}), "dstc2")
