"""The user's rules, the tracker and the masks, each in a dialogue of a few turns."""

import pytest

from dialrl.acts import parse_act
from dialrl.errors import UserError
from tests.simulators.pydial.scripted import SystemAlone, WithUser, simulator

RED_BELL = "colour=red, extras=bell"
ASH = "inform(name=ash, colour=red, extras=bell)"
REQUESTS = {"request_colour", "request_extras", "request_price_range"}


@pytest.mark.parametrize(
    ("act", "habits", "reply"),
    [
        ("request(colour)", {}, "inform(colour=red)"),
        ("request(price_range)", {}, "inform(price_range=dontcare)"),
        ("request(price_range)", {"no_slot_with_dontcare": 1}, "inform(=dontcare)"),
        ("select(colour=blue, colour=green)", {}, "inform(colour=red)"),
        ("confirm(colour=red)", {}, "affirm()"),
        ("confirm(colour=blue)", {}, "inform(colour=red)"),
        ("confirm(colour=blue)", {"correcting_act1": 1}, "negate(colour=red)"),
        ("confirm(colour=blue)", {"correcting_act2": 1}, "deny(colour=blue, colour=red)"),
        ("confirm(price_range=dear)", {}, "negate(price_range=dontcare)"),
        ("reqmore()", {}, "inform(type=bike, colour=red, extras=bell)"),
        ("reqmore()", {"yes_after_reqmore": 1}, "affirm()"),
        (ASH, {}, "request(phone)"),
        (ASH, {"add_venue_name_to_request": 1}, "request(phone, name=ash)"),
        (ASH, {"thank_ack1": 1}, "thankyou()"),
        (ASH, {"thank_ack2": 1}, "ack()"),
        (ASH, {"req_alts_after_ven_rec1": 1}, "reqalts()"),
        ("inform(name=ash, colour=red)", {"confirm_random_constr": 1}, "confirm(extras=bell)"),
        ("inform(name=cedar, colour=blue)", {}, "inform(colour=red)"),
        ("inform(name=none, colour=blue)", {}, "inform(colour=red)"),
        ("inform(name=none, colour=red)", {"constraint_relax": 1}, "reqalts(colour=dontcare)"),
    ],
)
def test_the_user_replies_as_their_habits_say(act, habits, reply):
    assert WithUser(RED_BELL, wants=["phone"], **habits).reply(act) == reply


def test_what_was_asked_for_leaves_the_agenda_and_the_rest_can_follow_it():
    user = WithUser(RED_BELL, has_spoken=False, inform_combination=1)
    assert user.reply("request(extras)") == "inform(extras=bell, type=bike, colour=red)"
    assert not user.state.user.agenda.entries.any()


def test_an_open_question_comes_before_the_systems_own():
    user = WithUser(RED_BELL, wants=["phone"])
    user.reply(ASH)
    assert user.reply("request(colour)") == "request(name=ash, phone)"


def test_each_repeat_costs_patience_for_good():
    user = WithUser(RED_BELL, patience=2)
    acts = ["request(colour)", "request(colour)", "request(extras)", "request(extras)"]
    assert [user.reply(act)[:3] for act in acts] == ["inf", "inf", "inf", "bye"]
    assert "patience" in user.result()


def test_a_rejected_name_stays_rejected():
    user = WithUser("colour=red", req_alts_after_ven_rec1=1)
    assert user.reply("inform(name=ash, colour=red)") == "reqalts()"
    assert user.reply("inform(name=ash)") == "reqalts()"
    assert user.reply("inform(name=oak, colour=red)") == "bye()"
    assert user.result() == "success"


def test_after_a_no_more_the_user_settles_for_a_listed_name_and_drops_what_it_left_out():
    user = WithUser(RED_BELL, wants=["phone"])
    assert user.reply("inform(name=none, name!=birch, colour=red)") == "request(name=birch, phone)"
    assert user.goal.startswith("colour=red, extras=dontcare")


@pytest.mark.parametrize(
    ("acts", "result"),
    [
        ([ASH, "inform(name=ash, phone=01)"], "success"),
        ([ASH], "the system said goodbye too early"),
        (["inform(name=birch, phone=02)"], "the offer did not meet the user's goal"),
    ],
)
def test_success_needs_every_answer_and_a_row_that_meets_the_goal(acts, result):
    user = WithUser(RED_BELL, wants=["phone"])
    for act in acts:
        user.reply(act)
    assert user.result() == result
    assert user.timestep.reward == (19 if result == "success" else -1)


def test_new_evidence_takes_its_share_from_old_belief():
    system = SystemAlone().hear(("inform(colour=red)", 0.8), ("inform(colour=blue)", 0.1))
    system.hear(("inform(colour=blue)", 0.5))
    assert system.belief == ["colour=blue 0.55 | colour=red 0.40"]
    assert system.view("belief", "slot:colour") == pytest.approx([0.4, 0.55, 0, 0.05, 0], abs=1e-6)
    assert system.matches == ["cedar", "elm"]


@pytest.mark.parametrize(
    ("action", "heard", "belief"),
    [
        ("confirm_colour", "affirm()", ["colour=red 1.00"]),
        ("confirm_colour", "negate()", ["colour=red 0.60"]),
        ("confirm_colour", "deny(colour=red)", ["colour=red 0.60"]),
        ("confirm_colour", "deny(colour=red, colour=blue)", ["colour=blue 1.00"]),
        ("confirm_colour", "affirm(colour=green)", ["colour=green 1.00"]),
        ("request_colour", "inform(=dontcare)", ["colour=dontcare 1.00"]),
        ("select_colour", "inform(=dontcare)", ["colour=red 0.60"]),
        ("request_colour", "inform(colour=blue, colour=green)", ["colour=green 1.00"]),
        ("request_colour", "confirm(colour=blue)", ["colour=red 0.60", "requested: colour"]),
    ],
)
def test_what_counts_as_evidence_depends_on_the_act_before(action, heard, belief):
    system = SystemAlone().hear(("inform(colour=red)", 0.6))
    system.take(action)
    assert system.hear(heard).belief == belief


def test_a_value_is_accepted_only_when_it_leads_none():
    assert len(SystemAlone().hear(("inform(colour=green)", 0.45)).matches) == 6
    assert SystemAlone().hear(("inform(colour=green)", 0.55)).matches == ["fir"]


def test_the_masks_follow_a_dialogue_from_hello_to_goodbye():
    system = SystemAlone()
    assert system.hear("hello()").legal == REQUESTS
    system.hear(("inform(colour=blue)", 0.7), ("inform(colour=red)", 0.1))
    checks = REQUESTS | {"confirm_colour", "select_colour"}
    assert system.legal == checks  # the blue bikes can still be told apart
    assert system.hear("inform(colour=green)").legal == REQUESTS | {"confirm_colour", "inform"}

    assert system.take("inform") == ("inform", {"name": "fir", "colour": "green"})
    after_offer = REQUESTS | {"confirm_colour", "reqmore"}
    assert system.hear("request(phone)").legal == after_offer | {"inform_byname"}
    assert system.take("inform_byname") == ("inform", {"name": "fir", "phone": "05"})
    assert not system.tracker.asked.any()
    assert system.hear("reqalts()").legal == after_offer | {"inform_alternatives"}
    assert system.take("inform_alternatives") == (
        "inform",
        {"name": "none", "colour": "green"},
        "fir",
    )
    assert system.hear("bye()").legal == after_offer | {"bye"}


@pytest.mark.parametrize(
    ("heard", "act"),
    [
        (["hello()"], ("request", {"colour": None})),
        ([("inform(colour=red)", 0.7)], ("confirm", {"colour": "red"})),
        (
            [("inform(colour=red)", 0.5), ("inform(colour=blue)", 0.4)],
            ("select", [("colour", "red"), ("colour", "blue")]),
        ),
        (["inform(colour=red)"], ("request", {"extras": None})),
        (["inform(colour=green)"], ("inform", {"name": "fir", "colour": "green"})),
        (["request(name=elm, phone)"], ("inform", {"name": "elm", "phone": "04"})),
    ],
)
def test_the_handcrafted_policy_goes_by_how_sure_it_is(heard, act):
    assert SystemAlone().hear(*heard).handcrafted() == act


@pytest.mark.parametrize(
    "act",
    [
        "request(phone)",
        "request(colour=red)",
        "confirm(colour)",
        "confirm(colour=purple)",
        "select(colour=red, extras=bell)",
        "inform(colour=red)",
        "inform(name=ash, weight=9)",
        "inform(name=dontcare)",
        "restart()",
        "bye(colour=red)",
    ],
)
def test_an_act_that_the_system_cannot_say_is_refused(act):
    with pytest.raises(UserError):
        simulator().act_from_words(SystemAlone().tracker, parse_act(act))
