from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialrl.acts import Act, format_act, parse_act
from dialrl.assistant.hearing import Hearing
from dialrl.assistant.understanding import Understanding
from dialrl.assistant.wording import Wording
from dialrl.domains.catalogue import load_domain
from dialrl.simulators.pydial.acts import GIVEN, TYPE, item
from dialrl.simulators.pydial.codec import Codec

RESTAURANTS = Understanding(load_domain("restaurants"))
HOTELS = Understanding(load_domain(Path(__file__).parents[2] / "examples" / "hotels.csv"))
OFFER = "inform(name=somewhere)"


def read(known, text, after="hello()"):
    return {format_act(heard.act): heard.p for heard in known.read(text, parse_act(after))}


def table(folder, text):
    (folder / "things.csv").write_text(text, encoding="utf-8")
    return Understanding(load_domain(folder / "things.csv"))


@pytest.mark.parametrize(
    ("after", "text", "act"),
    [
        ("hello()", "something cheap in the north", "inform(pricerange=cheap, area=north)"),
        ("hello()", "Moderately priced THAI food", "inform(pricerange=moderate, food=thai)"),
        ("hello()", "any area, but italian", "inform(food=italian, area=dontcare)"),
        ("hello()", "the north, no wait, the south", "inform(area=south)"),
        ("request(food)", "doesn't matter, but cheap", "inform(pricerange=cheap, food=dontcare)"),
        ("select(area=north, area=south)", "the second one", "inform(area=south)"),
        ("confirm(area=north)", "no south", "negate(area=south)"),
        ("reqmore()", "no thanks", "bye()"),
        (OFFER, "I don't like it", "reqalts()"),
        ("hello()", "not indian, thai", "inform(food=thai)"),
        ("request(area)", "I don't care", "inform(area=dontcare)"),
        ("request(area)", "is there anything with thai food", "inform(food=thai)"),
        ("confirm(area=north)", "yes", "affirm()"),
        ("confirm(area=north)", "no, south", "negate(area=south)"),
        (OFFER, "what's the phone number?", "request(phone)"),
        (OFFER, "address and post code please", "request(addr, postcode)"),
        (OFFER, "what food do they serve", "request(food)"),
        (OFFER, "is it cheap?", "confirm(pricerange=cheap)"),
        (OFFER, "anything else?", "reqalts()"),
        (OFFER, "thanks", "thankyou()"),
        (OFFER, "thanks, bye", "bye()"),
    ],
)
def test_phrases_about_restaurants(after, text, act):
    assert list(read(RESTAURANTS, text, after)) == [act]


@pytest.mark.parametrize(
    ("after", "text", "act"),
    [
        ("hello()", "a 4 star hotel with parking", "inform(stars=4, parking=yes)"),
        ("hello()", "two stars, no parking", "inform(stars=2, parking=no)"),
        ("hello()", "a cheap guest house", "inform(price_range=under 60, kind=guesthouse)"),
        ("hello()", "under $110", "inform(price_range=60 to 100)"),
        ("hello()", "over 90", "inform(price_range=100 to 130)"),
        ("hello()", "price 100", "inform(price_range=100 to 130)"),
        ("hello()", "60-100", "inform(price_range=60 to 100)"),
        ("hello()", "a hostel for 2 people", "inform(kind=hostel)"),
        ("hello()", "I don't need parking", "inform(parking=dontcare)"),
        ("hello()", "with parking, any price", "inform(parking=yes, price_range=dontcare)"),
        ("hello()", "parking: no", "inform(parking=no)"),
        ("confirm(parking=yes)", "no", "negate(parking=no)"),
        ("request(stars)", "3", "inform(stars=3)"),
        ("request(parking)", "no", "inform(parking=no)"),
        ("request(kind)", "hotel", "inform(kind=hotel)"),
        ("confirm(parking=no)", "no, parking", "negate(parking=yes)"),
        (OFFER, "does it have parking?", "request(parking)"),
        (OFFER, "how much is it?", "request(price)"),
        (OFFER, "another one", "reqalts()"),
        (OFFER, "phone of gullwood lodge", "request(name=gullwood lodge, phone)"),
    ],
)
def test_phrases_about_a_table_with_numbers_and_yes_or_no(after, text, act):
    assert list(read(HOTELS, text, after)) == [act]


@pytest.mark.parametrize(
    "text", ["not expensive", "no expensive ones", "one that isn't expensive", "I hate expensive"]
)
def test_a_refusal_shares_its_confidence_among_the_other_values(text):
    heard = read(RESTAURANTS, text)

    assert set(heard) == {"inform(pricerange=cheap)", "inform(pricerange=moderate)"}
    assert sum(heard.values()) == pytest.approx(1, abs=1e-3)


def test_a_refusal_leaves_an_earlier_wish_alone():
    (heard,) = RESTAURANTS.read("not expensive", held=[("pricerange", "cheap")])

    assert heard.act == Act("ack")


def test_rivals_and_parts_of_values_are_weighed_by_their_rows(tmp_path):
    rows = ["Core i5,Linux", "Core i7 X,Windows 10", *["Core i7 Y,Windows 11"] * 3]
    known = table(tmp_path, "name,cpu,os\n" + "".join(f"p{n},{r}\n" for n, r in enumerate(rows)))

    assert read(known, "linux or windows 11") == {
        "inform(os=windows 11)": 0.75,
        "inform(os=linux)": 0.25,
    }
    assert read(known, "an i7") == pytest.approx(
        {"inform(cpu=core i7 y)": 0.81 * 0.75, "inform(cpu=core i7 x)": 0.81 * 0.25}, abs=1e-3
    )


@pytest.mark.parametrize(
    ("after", "text", "slot"),
    [
        (OFFER, "martian food", "food"),
        ("hello()", "which foods are there?", "food"),
        ("request(pricerange)", "hmm", "pricerange"),
    ],
)
def test_an_unknown_value_is_not_taken_for_a_question_and_its_slot_is_found(after, text, slot):
    assert read(RESTAURANTS, text, after) == {}
    assert RESTAURANTS.topic(text, parse_act(after)) == slot


def test_a_typo_is_understood_with_less_confidence():
    assert read(RESTAURANTS, "italian") == {"inform(food=italian)": 1}
    assert read(RESTAURANTS, "itlaian") == {"inform(food=italian)": pytest.approx(6 / 7, abs=1e-3)}


@pytest.mark.parametrize("text", ["", "asdf qwer", "that is the best", "the last mouth", "\x1b[2J"])
def test_other_words_are_not_taken_for_typos(text):
    assert read(RESTAURANTS, text) == {}


def test_a_value_of_two_columns_is_shared_unless_the_context_settles_it(tmp_path):
    known = table(tmp_path, "name,roof,door\np,red,red\nq,red,blue\nr,blue,red\n")

    assert read(known, "red") == {"inform(door=red)": 0.5, "inform(roof=red)": 0.5}
    assert read(known, "red", "request(roof)") == {"inform(roof=red)": 1}
    assert read(known, "a red roof and a blue door") == {"inform(roof=red, door=blue)": 1}


def test_other_scripts_are_matched_and_accents_are_optional(tmp_path):
    known = table(tmp_path, "name,area\np,北区\nq,北区\nr,Côte\ns,Север\n")

    assert list(read(known, "我想去北区")) == ["inform(area=北区)"]
    assert list(read(known, "on the cote")) == ["inform(area=côte)"]
    assert list(read(known, "север")) == ["inform(area=север)"]


def test_a_column_called_type_is_not_confused_with_the_naming_of_the_entity(tmp_path):
    domain = table(tmp_path, "name,type\np,thing\nq,thing\nr,other\n").domain
    codec, entity = Codec(domain), item(TYPE, GIVEN)

    for said in (entity, item(0, 1)):
        (heard,) = Hearing(domain).check(Act("inform", (codec.pair(said),)))
        assert codec.item(*heard.act.slots[0]) == said


PHRASE = "any not no 4 100 to under stars price parking north hotel what ? $"
WORDS = st.sampled_from(PHRASE.split())


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(WORDS | st.text(max_size=6), max_size=10).map(" ".join),
    st.sampled_from(["hello()", "request(parking)", "confirm(stars=4)", OFFER]),
)
def test_any_text_gives_confidences_and_only_the_domains_own_values(text, after):
    n_best = HOTELS.read(text, parse_act(after))

    assert sum(heard.p for heard in n_best) <= 1
    for slot, value in (pair for heard in n_best for pair in heard.act.slots):
        assert value in (None, "dontcare", *HOTELS.domain.informable.get(slot, ()))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ab ,\"'()=\\", min_size=1).map(str.strip).filter(bool))
def test_an_act_reads_back_as_it_was_written(value):
    act = Act("request", (("name", value), ("phone", None), (None, "dontcare")))

    assert parse_act(format_act(act)) == act


@pytest.mark.parametrize(
    ("act", "action", "sentence"),
    [
        ("request(stars)", "", "Which stars would you like? (1, 2, 3, 4, 5)"),
        ("confirm(parking=no)", "", "You would like no parking, is that right?"),
        ("select(area=north, area=dontcare)", "", "Would you like area North or any area?"),
        (
            "inform(name=gullwood lodge, price_range=under 60)",
            "inform",
            "How about Gullwood Lodge? It has price under 60.",
        ),
        (
            "inform(name=gullwood lodge, postcode=01041, phone=not available)",
            "inform_byname",
            "The postcode of Gullwood Lodge is 01041. I do not know the phone number of Gullwood "
            "Lodge.",
        ),
        (
            "inform(name=none, stars=5)",
            "inform",
            'Sorry, there is no hotel with stars 5. Change something, or say "any stars".',
        ),
    ],
)
def test_system_acts_become_sentences(act, action, sentence):
    assert Wording(HOTELS.domain).sentence(parse_act(act), action) == sentence
