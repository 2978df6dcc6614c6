"""Whole conversations, under a policy that heeds no mask. The lines are model-written."""

import json

import pytest

from dialrl.errors import UserError
from tests.assistant.talking import assistant_on, cases, names, talk, write_table


@pytest.mark.parametrize(
    ("table", "lines", "offered"),
    cases("""
    kayaks => a white kayak under 400, any rating | next | next => Curlew, Fulmar
    kayaks => any rating, an orange kayak under 100 | another => Dunlin
    kayaks => a white one under 600 | show me all of them => Curlew, Curlew, Fulmar, Ibis, Loon
    kayaks => an orange kayak, any price | the best one => Avocet, Petrel
    kayaks => orange, over 600 | that's too expensive => Merlin, Petrel
    kayaks => teal, over 600 | something cheaper => Noddy, Knot
    kayaks => the cheapest teal | cheaper => Bittern
    kayaks => a teal kayak, rating at least 5, price over 300 | more | more => Egret, Noddy
    kayaks => the 3 lightest | the second one => Osprey, Noddy, Petrel, Noddy
    kayaks => orange | next | next | go back to the first one => Avocet, Dunlin, Gannet, Avocet
    kayaks => the second cheapest => Dunlin
    kayaks => the lightest that is cheaper than Heron => Curlew
    kayaks => teal | actually white | over 500 | under 400 => Bittern, Curlew, Ibis, Curlew
    kayaks => not orange | not teal | not white => Bittern, Curlew
    kayaks => inform(colour!=orange) => Bittern
    kayaks => inform(colour=white|teal, price>=430, price<500) | next => Knot, Loon
    kayaks => under 80 or over 900 | next | next => Curlew, Merlin
    films => any minutes, a comedy from 2021 | next | next => Amber Tide, Brass Orchard
    films => a drama from 2021 under 2 hours | any => Half Lantern, Half Lantern
    films => Oren Pike | the director => Brass Orchard
    films => inform(plot=robots, year=2020) => Fog Almanac
    films => a comedy | a horror => Amber Tide, Fog Almanac
    dishes => a vegetarian dessert without peanuts | next => Plum Snow
    dishes => a non-veg starter | next => Duck Roll
    dishes => no peanuts | with duck => Plum Snow
    dishes => under 12 minutes | cooking time => Plum Snow
    dishes => no butter | no plums | I don't mind butter => Plum Snow, Duck Roll, Toffee Slab
    films => under 100 minutes | make it 85 => Amber Tide, Half Lantern
    films => a horror | or a drama => Fog Almanac, Dry Ferry
    flats => 5 bedrooms in Orm | next => Flat L34
    flats => inform(bedrooms=5) | next => Flat L34
    """),
)
def test_the_rows_that_are_offered(on, table, lines, offered):
    assert ", ".join(names(*talk(on(table), lines))) == offered


@pytest.mark.parametrize(
    ("table", "lines", "said"),
    cases("""
    kayaks => orange under 100 => How about Dunlin? It costs 88, and has colour orange.
    kayaks => orange, between 300 and 500 => no kayak with colour orange and price from 300 to 500.
    kayaks => orange, between 300 and 500 => nearest price is 270. Without price from 300 to 500, 6
    kayaks => orange under 300 | is it under 100? => No. The price of Avocet is 270.
    kayaks => orange under 300 | how many are there? => There are 3 kayaks with colour
    kayaks => what's the price of Heron? => The price of Heron is 190.
    kayaks => does Heron have a rudder? => No. Heron has no rudder.
    kayaks => orange | white | the first one => does not meet your wish for colour white
    kayaks => over 900 | which colours are there? => For colour I know: orange.
    kayaks => orange | yes => Can I help with anything else?
    kayaks => orange | start over | how many => There are 16 kayaks.
    kayaks => martian colour => did not understand "martian". For colour I know
    films => Oren Pike => do you mean lead Oren Pike or director Oren Pike?
    films => a comedy | a horror => Nothing fits with genre Comedy as well
    flats => 5 bedrooms in Orm | how many bedrooms? => Flat L34 has 5 bedrooms.
    restaurants => the cheapest thai | a more expensive one => price range moderate
    """),
)
def test_the_last_reply_says(on, table, lines, said):
    assert said in talk(on(table), lines)[-1].text


def test_no_row_is_offered_past_an_unknown_word_without_the_users_leave(on):
    asked, offered = talk(on("kayaks"), "a purple kayak under 200, any rating | yes")

    assert (asked.rows, asked.unknown) == ([], ("purple",))
    assert asked.text.startswith('I have no "purple"')
    assert names(offered) == ["Bittern"]
    assert 'I could not check "purple"' in offered.text


@pytest.mark.parametrize("line", ["a purple kayak under 200", "purple"])
def test_only_a_clear_yes_goes_past_an_unknown_word(on, line):
    replies = talk(on("kayaks", asks=0.5), f"{line} | any | any | no | any")

    assert not names(*replies)
    assert replies[-1].action == "go_on"


def test_naming_a_column_is_no_leave_to_go_past_an_unknown_word(on):
    replies = talk(on("films"), "a zany Oren Pike | the director | yes")

    assert [reply.action for reply in replies] == ["which_column", "go_on", "inform"]


def test_a_word_that_some_plot_happens_to_have_never_leads_to_none(on):
    (reply,) = talk(on("films"), "a horror bank")

    assert (reply.action, reply.unknown) == ("go_on", ("bank",))


def test_titles_that_are_shortened_or_common_words_are_found(tmp_path):
    table = "name,type,ncyl,horsepwr,lot,calories,cal_fat\n" + "".join(
        f"Zq{letter},{('Van', 'Coupe/Ride')[n % 2]},"
        f"{4 + n},{100 + 50 * n},{n / 2},{99 + n},{90 + n}\n"
        for n, letter in enumerate("abcdefgh")
    )
    assistant = assistant_on(write_table(tmp_path, "stock", table))
    lines = ("9 cylinders", "over 400 horsepower", "a lot over 1", "over 100 calories", "a ride")

    offered = [names(*talk(assistant, line)) for line in lines]
    assert offered == [["Zqf"], ["Zqh"], ["Zqd"], ["Zqc"], ["Zqb"]]


def test_a_number_goes_to_the_column_that_was_meant_or_the_user_is_asked(tmp_path):
    table = "name,date,yr_built,sqft_living,earnings,age,fare,survived\n" + "".join(
        f"Zq{letter},2014-05-0{n + 1},{2005 + n},{900 * (n + 1)},{400_000 * n},{3 + 9 * n},"
        f"{5 + n},{n % 2}\n"
        for n, letter in enumerate("abcdefgh")
    )
    assistant = assistant_on(write_table(tmp_path, "stock", table))
    lines = "built after 2010, earnings between 1m and 2m, someone who survived"

    assert [names(*talk(assistant, line)) for line in lines.split(", ")] == [
        ["Zqg"],
        ["Zqd"],
        ["Zqb"],
    ]
    assert names(*talk(assistant, "more than 5000 sqft living")) == ["Zqf"]
    assert talk(assistant, "under 10")[0].action == "which_column"


def test_what_was_typed_clearly_is_never_asked_for(on):
    for seed in range(20):
        dialogue = on("kayaks", asks=1.0).start(seed)
        reply = dialogue.say("an orange kayak, any price, any rating")
        while reply.kind == "request":
            assert reply.slots[0][0].startswith(("weight", "rudder"))
            reply = dialogue.say("I don't mind")
        assert names(reply) == ["Avocet"]


def test_a_number_that_is_also_a_title_is_a_year_where_a_year_is_meant(on):
    dialogue = on("films").start()
    dialogue.say("a drama")
    dialogue.say("after 2020")

    assert dialogue.matches() == ["Dry Ferry", "Half Lantern"]
    assert "131" in dialogue.say('how long is "2020"?').text


def test_a_long_line_is_read_to_its_end_and_a_longer_one_is_refused(on):
    read, refused = talk(on("kayaks"), "please " * 600 + "not orange | " + "teal " * 2000)

    assert names(read) == ["Bittern"]
    assert "more than 5,000 characters" in refused.text


def test_rows_hold_their_cells_as_typed_by_title(on):
    assert talk(on("flats"), "the cheapest")[0].rows == [
        {"Name": "Flat G0", "Bedrooms": "1", "Town": "Orm", "Rent": "9,000", "Area": "400"}
        | {"Balconies": "0", "Furnishing": "Furnished"}
    ]


def test_a_dialogue_goes_on_from_plain_json_unless_its_table_has_changed(on):
    assistant = on("kayaks", asks=0.5)
    dialogue = assistant.start(seed=3)
    for line in ("not teal, under 600", "hmm?", "show three", "the second one"):
        dialogue.say(line)
    plain = json.loads(json.dumps(dialogue.to_plain()))

    assert assistant.restore(plain).say("a lighter one") == dialogue.say("a lighter one")
    with pytest.raises(UserError, match="another table or policy"):
        on("flats").restore(plain)
    for damage in ({"turns": 3}, {"turns": [{}]}, {"format": 9}, {"date": None}):
        with pytest.raises(UserError, match="The saved dialogue"):
            assistant.restore(plain | damage)


def test_templates_replace_sentences_and_what_fills_them_stays_text(tmp_path):
    table = "Name,Kind,Price\n{name},{Price},3\n{0.__class__},b,4\nc,b,5\nd,{Price},6\n"
    assistant = assistant_on(write_table(tmp_path, "toys", table))
    own = assistant.with_templates({"offer": "{{{name}}} is a {Kind} for {Price}!"})

    assert talk(own, "the cheapest")[0].text.startswith("{{name}} is a {Price} for 3!")
    assert talk(assistant, "the cheapest")[0].text.startswith("How about {name}?")
    for templates, cause in (
        ({"ofer": ""}, "Did you mean offer"),
        ({"offer": "{name.__class__}"}, "has no field"),
        ({"bye": 3}, "must be text"),
    ):
        with pytest.raises(UserError, match=cause):
            assistant.with_templates(templates)


def test_a_synonym_can_stand_for_yes(tmp_path):
    (tmp_path / "kayaks.domain.yaml").write_text('synonyms: {Rudder: {"yes": [skeg]}}')
    assistant = assistant_on(write_table(tmp_path, "kayaks"))

    assert names(*talk(assistant, "teal, with a skeg | no skeg")) == ["Egret", "Bittern"]
