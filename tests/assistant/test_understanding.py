"""Lines, and the acts that they are heard as. The lines are model-written."""

import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialrl.acts import Act, Condition, format_act, parse_act
from dialrl.assistant.reading import Context
from dialrl.errors import UserError
from tests.assistant.talking import assistant_on, cases, names, talk, write_table

TODAY = date(2024, 6, 1)


def context(assistant, after):
    if after == "offer":
        return Context("inform", has_offer=True)
    kind, items, _ = parse_act(after)
    options = tuple(wish for item in items for wish in assistant.hearing.wishes(item))
    return Context(kind, assistant.columns.real(items[0][0]) if items else None, options)


def heard(assistant, text, after="hello()"):
    """The n-best list, with ` ?` and each phrase that was not understood."""
    reading = assistant.understanding.read(text, context(assistant, after), TODAY)
    acts = " / ".join(format_act(act) for act, _ in assistant.hearing.n_best_of(reading))
    return acts + "".join(f" ?{phrase}" for phrase in (*reading.unknown, *reading.asides))


WISHES = {
    "kayaks": """
        under 380 => price<380
        380 or less => price<=380
        no more than $380 => price<=380
        I don't want to pay more than 380 => price<=380
        nothing over 380 => price<=380
        my budget is 380 => price<=380
        380 tops => price<=380
        cheaper than three hundred and eighty => price<380
        price shouldn't exceed 380 => price<=380
        between 130 and 470 => price>=130, price<=470
        130-470 => price>=130, price<=470
        over 130 but under 470 => price>130, price<470
        around 300 => price>=255, price<=345
        exactly 270 => price={270}
        under 0.5k => price<500
        rated 7.6+ => rating>=7.6
        a rating of at least 7.6 => rating>=7.6
        rated no lower than 7.6 => rating>=7.6
        under 380 rating over 7.6 => price<380, rating>7.6
        rating over 7.6 price under 380 => rating>7.6, price<380
        rating over 7.6 and under 380 => rating>7.6, price<380
        7.6 stars and above => rating>=7.6
        lighter than 18000 g => weight_kg<18
        a white one under 380, any rating => colour=white, price<380, rating=dontcare
        any price and any rating => price=dontcare, rating=dontcare
        price and colour don't matter => price=dontcare, colour=dontcare
        teal or white => colour={teal, white}
        neither teal nor white => colour!={teal, white}
        any colour but teal => colour!=teal
        white instead of teal => colour=white
        teal, no wait, white => colour=white
        not teal and under 380 => colour!=teal, price<380
        teal is out => colour!=teal
        don't show me anything teal => colour!=teal
        with a rudder => rudder=yes
        any price and rudder => price=dontcare, rudder=yes
        I don't mind paying up to 380 => price<=380
        ignore the teal ones => colour!=teal
        I don't care for teal => colour!=teal
        without any rudder => rudder=no
        rudder: no => rudder=no
        no rudder needed => rudder=dontcare
        a rudder, not teal => rudder=yes, colour!=teal
    """,
    "films": """
        a romantic comedy => genre~romance, genre~comedy
        comedy or horror, but no crime => genre={comedy, horror}, genre!=crime
        science fiction => genre=sci-fi
        under two hours => minutes<120
        at most an hour and a half => minutes<=90
        1h44 or shorter => minutes<=104
        2+ hours => minutes>=120
        no longer than 1 hour 37 minutes => minutes<=97
        directed by Oren Pike => director=oren pike
        released before 19 March 2021 => released<2021-03-19
        released in March 2021 => released>=2021-03-01, released<=2021-03-31
        2020 or newer => year>=2020
        not older than 2020 => year>=2020
        post-2019 => year>2019
        less than 4 years old => year>2020
        about robots => plot={robots}
    """,
    "dishes": """
        no peanuts, butter or lemon => ingredients!={peanuts, butter, lemon}
        I'm allergic to peanuts and garlic => ingredients!={peanuts, garlic}
        a garlic-free main => ingredients!=garlic, course=main
        no garlic, vegetarian => ingredients!=garlic, diet=vegetarian
        with lemon but without dill => ingredients={lemon}, ingredients!=dill
        non-veg => diet=non vegetarian
    """,
    "flats": """
        a one bedroom flat under 30k => bedrooms=1, rent<30000
        2 or 3 beds with a balcony => bedrooms={2, 3}, balconies>0
        3 bedrooms up to 1 lakh => bedrooms=3, rent<=100000
        23 to 33k in Pell => rent>=23000, rent<=33000, town=pell
        max Rs 1,07,000 => rent<=107000
        over 895 sq ft, not furnished => area>895, furnishing=unfurnished
    """,
    "hotels": """
        a 4 star place with parking => stars=4, parking=yes
        two stars, no parking => stars=2, parking=no
        a cheap guest house => price_range=under 60, kind=guesthouse
        4 stars max 111 => stars=4, price<=111
        I don't need parking => parking=dontcare
    """,
    "restaurants": """
        something cheap in the north => pricerange=cheap, area=north
        any area, but italian => area=dontcare, food=italian
        one that isn't expensive => pricerange!=expensive
        northern, moderately priced THAI food => area=north, pricerange=moderate, food=thai
    """,
}


@pytest.mark.parametrize(
    ("table", "text", "items"), [(t, *case) for t in WISHES for case in cases(WISHES[t])]
)
def test_a_wish_leaves_the_rows_that_its_act_leaves(on, table, text, items):
    assistant = on(table)
    typed, acted = assistant.start(), assistant.start()
    typed.today = TODAY

    assert not typed.say(text).unknown
    assert acted.say(f"inform({items})").action != "not_understood"
    assert typed.matches() == acted.matches()
    slots = [
        {assistant.columns.real(slot) for slot, _ in dialogue.turns[0].user[0].act.slots}
        for dialogue in (typed, acted)
    ]
    assert slots[0] == slots[1]


@pytest.mark.parametrize(
    ("after", "text", "acts"),
    cases("""
        hello() => under 110 and not a hostel => inform(price<110, kind!=hostel)
        hello() => 60-100 => inform(price>=60, price<=100)
        request(area) => I don't care => inform(area=dontcare)
        request(area) => doesn't matter, but a hostel => inform(kind=hostel, area=dontcare)
        request(area) => dont care hostel => inform(kind=hostel, area=dontcare)
        request(stars) => 3 => inform(stars=3)
        request(stars) => one => inform(stars=1)
        request(parking) => no => inform(parking=no)
        request(kind) => hotel => inform(kind=hotel)
        select(area=north, area=south) => the second one => inform(area=south)
        confirm(area=north) => yes => affirm()
        confirm(area=north) => no south => negate(area=south)
        confirm(area=north) => no => negate(area!=north)
        reqmore() => no thanks => bye()
        offer => what's the phone number? => request(phone)
        offer => phone and post code please => request(phone, postcode)
        offer => does it have parking? => request(parking)
        offer => how much is it? => request(price)
        offer => is it under 110? => confirm(price<110)
        offer => I don't like it => reqalts()
        offer => another one => reqalts()
        offer => thanks, bye => bye()
        offer => phone of gullwood lodge => request(name=gullwood lodge, phone)
        hello() => a hostel with a sauna => inform(kind=hostel) ?sauna
        hello() => a hostel for 2 people => inform(kind=hostel) ?2 people
        hello() => a hostel under 3 kg => inform(kind=hostel) ?under 3 kg
        hello() => a hostel, the lightest => inform(kind=hostel) ?lightest
        hello() => neither Atlantis nor north => inform(area!=north) ?neither Atlantis
        hello() => no scruffy hostel => inform(kind!=hostel) ?scruffy
        hello() => parking isn't necessary => inform(parking=dontcare)
        hello() => I'm not really into hostels => inform(kind!=hostel)
        hello() => a hostel longer than 100 => inform(kind=hostel) ?longer than 100
        hello() => at least 3 stars, at most 4 => inform(stars>=3, stars<=4)
        request(parking) => no dairy => ?dairy
        hello() => asdf qwer => ?asdf qwer
    """),
)
def test_a_line_is_read_in_the_light_of_the_last_question(on, after, text, acts):
    assert heard(on("hotels"), text, after).strip() == acts


def test_a_typo_is_understood_with_less_confidence_and_the_reply_says_so(on):
    dialogue = on("restaurants").start()

    assert dialogue.understand("italian")[0].p == 1
    assert dialogue.understand("itlaian")[0].p == pytest.approx(6 / 7, abs=1e-3)
    assert 'I take "itlaian" to mean italian.' in dialogue.say("itlaian").text


@pytest.mark.parametrize("text", ["", "asdf qwer", "the mouth", "\x1b[2J"])
def test_other_words_are_not_taken_for_typos(on, text):
    assert on("restaurants").start().understand(text) == ()


def test_a_value_of_two_columns_has_rival_readings_unless_the_line_settles_it(tmp_path):
    table = "name,roof,door\np,red,blue\nq,red,blue\nr,blue,red\ns,blue,red\n"
    assistant = assistant_on(write_table(tmp_path, "sheds", table))

    assert heard(assistant, "red") == "inform(roof=red) / inform(door=red)"
    assert heard(assistant, "red", "request(door)") == "inform(door=red)"
    assert heard(assistant, "a red roof and a blue door") == "inform(roof=red, door=blue)"
    assert heard(assistant, "roof red door blue") == "inform(roof=red, door=blue)"


def test_other_scripts_are_matched_and_accents_are_optional(tmp_path):
    table = "name,area\npp,北区\nqq,北区\nrr,Côte\nss,Север\n"
    assistant = assistant_on(write_table(tmp_path, "things", table))

    assert heard(assistant, "我想去北区").startswith("inform(area=北区)")
    assert heard(assistant, "on the cote") == "inform(area=côte)"
    assert heard(assistant, "север") == "inform(area=север)"


WORDS = """any not no or and but 4 100 2k one first to under than max between stars price parking
    north hotel cheap cheaper best what is it how many show all ? , - $ + : hours Gullwood Lodge"""


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=9).map(" ".join),
        max_size=4,
    )
)
def test_any_lines_get_replies_and_their_acts_can_be_heard_again(on, lines):
    assistant = on("hotels", asks=0.5)
    dialogue = assistant.start(number=0)

    for line in lines:
        assert dialogue.say(line).text
    for turn in dialogue.turns:
        assistant.hearing.check(turn.user)


VALUES = st.text("ab ,\"'()=\\{}<!~", min_size=1).map(str.strip).filter(bool)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(VALUES, VALUES, st.floats(-1e9, 1e9) | st.dates(date(1000, 1, 1)))
def test_an_act_reads_back_as_it_was_written(value, other, limit):
    sets = Condition.of("=", value, other) & Condition.of("!=", other) & Condition.of("~", value)
    bound = Condition.of("<=", limit)
    act = Act("request", (("a", value), ("b", None), (None, "dontcare"), ("c", sets), ("d", bound)))

    assert parse_act(format_act(act)) == act
    assert Condition.from_plain(json.loads(json.dumps((sets & bound).to_plain()))) == sets & bound


@pytest.mark.parametrize(
    ("act", "cause"),
    cases("""
        inform(price<cheap) => a bound is a plain number or a date
        inform(colour<3) => holds no numbers
        inform(price<2019-01-01) => holds no dates
        inform(colour!=tael) => Did you mean teal
        inform(color=teal) => Did you mean colour
    """),
)
def test_a_condition_that_cannot_be_met_as_written_is_refused(on, act, cause):
    with pytest.raises(UserError, match=cause):
        on("kayaks").hearing.check(act)


def test_coordinates_can_be_bounded_but_are_never_asked_about(tmp_path):
    rows = "".join(f"Well {n},{'Orm' if n % 2 else 'Pell'},{-70.25 - n}\n" for n in range(40))
    table = write_table(tmp_path, "wells", "Name,Town,Longitude\n" + rows)
    assistant = assistant_on(table)

    assert names(*talk(assistant, "longitude below -109")) == ["Well 39"]
    assert assistant.domain.search_slots == ("town",)
