"""Conditions in place of values, the users of a table, and the settings of the task."""

import jax
import numpy as np
import pytest

from dialrl.acts import Condition, parse_act
from dialrl.backend.draws import seed_key
from dialrl.errors import UserError
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.pydial.system import slot_features
from tests.simulators.pydial.scripted import ROWS, SystemAlone, WithUser, bikes, simulator


def live(wishes, within=ROWS):
    """The system with these conditions bound, as a live dialogue binds them."""
    domain, system = simulator().domain, simulator().live_system()
    spare_rows = np.zeros((3, 1, len(system.database.no_rows)), np.uint32)
    for slot, condition in wishes.items():
        rows = system.database.packed(domain.meeting(slot, condition))
        spare_rows[domain.search_slots.index(slot), 0] = rows
    row_filter = system.database.packed(np.array([row in within for row in ROWS]))
    codec = simulator().codec.with_spares(dict.fromkeys(wishes.items(), 0))
    return SystemAlone(system.bound(spare_rows, row_filter), codec)


def test_a_bound_is_tracked_confirmed_and_searched_by_the_exact_numbers():
    under_200 = Condition.of("<", 200)
    system = live({"price_range": under_200}).hear(("inform(price<200)", 0.7))
    assert system.matches == ["ash", "birch"]  # cedar, at 250, is in the same range
    assert system.view("belief", "slot:price_range") == pytest.approx([0.7, 0, 0.3, 0])
    assert system.take("confirm_price_range") == ("confirm", {"price": under_200})
    assert system.hear("affirm()").belief == ["price<200 1.00"]


def test_rows_that_differ_only_within_a_condition_can_be_offered():
    system = live({"colour": Condition.of("!=", "red")})
    system.hear("inform(colour!=red, extras=lamp, price_range=dear)")
    assert system.matches == ["elm", "fir"]
    assert "inform" in system.legal
    system.take("inform")
    stated, wanted, against = system.view("slots", "offer")[0]
    assert (stated, wanted, against) == (1, 1, 0)


def test_a_wish_about_another_column_narrows_the_rows_and_counts_as_searching():
    system = live({}, within=ROWS[3:4]).hear("request(phone)")
    assert "inform" not in system.legal
    assert system.hear("inform(phone!=01)").matches == ["elm"]
    assert "inform" in system.legal


def test_an_item_is_found_anywhere_in_a_list_and_the_offer_names_it():
    system = SystemAlone().hear("inform(colour=blue, extras=bell)")
    assert system.take("inform") == (
        "inform",
        {"name": "cedar", "colour": "blue", "extras": "bell"},
    )


def test_after_a_search_questions_are_about_its_offer():
    system = SystemAlone().hear("request(name=ash, phone)")
    system.take("inform_byname")
    system.hear("inform(colour=green)").take("inform")
    assert system.hear("request(phone)").take("inform_byname")[1] == {"name": "fir", "phone": "05"}


def test_the_user_judges_an_offer_by_its_real_cell():
    reply = WithUser("colour!=red").reply
    assert reply("inform(name=ash, colour=red)") == "inform(colour!=red)"
    assert reply("inform(name=fir, colour=green)") == "bye()"


@pytest.mark.parametrize(("goal", "after"), [("", "bye()"), ("colour=red", "inform(colour=red)")])
def test_a_user_with_a_question_asks_until_that_row_is_described(goal, after):
    user = WithUser(goal, asks=("elm", "price"), has_spoken=False)
    for act in ("request(colour)", "inform(name=ash, price=90)", "inform(name=elm, phone=04)"):
        assert user.reply(act) == "request(name=elm, price)"
    assert user.reply("inform(name=elm, price=420)") == after
    assert (user.result() == "success") == (not goal)


def meets(row, slot, wish):
    """A plain filter on the raw cells."""
    _, colour, extras, price, _ = row
    if slot == "price":
        signs = {"<": price.__lt__, "<=": price.__le__, ">": price.__gt__, ">=": price.__ge__}
        return all(signs[sign](int(limit)) for sign, limit in wish.to_plain().items())
    cell = {"colour": colour, "extras": extras, "price_range": "cheap" if price < 400 else "dear"}
    has = set(cell[slot].split(", "))
    if not isinstance(wish, Condition):
        return wish == "dontcare" or wish in has
    return (
        bool(has & set(wish.any_of or has)) and has >= {*wish.all_of} and not has & {*wish.none_of}
    )


def wishes_of(sim, state):
    parts = [part for part in sim.describe_goal(state).split("; ")[:-1] if part[:4] != "asks"]
    return parse_act(f"inform({parts[0] if parts else ''})").slots


def openings(sim, count=200):
    return [jax.device_get(sim.reset(seed_key(seed))) for seed in range(count)]


def test_users_wish_in_every_form_and_some_row_meets_each_goal():
    states = openings(simulator())
    goals = [wishes_of(simulator(), state) for state in states]
    conditions = [wish for goal in goals for _, wish in goal if isinstance(wish, Condition)]
    assert {sign for wish in conditions for sign in wish.to_plain()} >= {"<", ">=", "=", "!=", "~"}
    assert all(any(all(meets(row, *wish) for wish in goal) for row in ROWS) for goal in goals)
    asking = [simulator().describe_user(state)[0].startswith("request(name=") for state in states]
    assert 0.08 < np.mean(asking) < 0.25


def test_success_is_what_a_plain_filter_finds_on_the_raw_cells():
    sim, results = simulator(), set()
    for seed, state in enumerate(openings(sim, 100)):
        if not state.user.question.asked.any():
            row = ROWS[seed % len(ROWS)]
            offer = f"inform(name={row[0]}, phone=1, price=1)"  # it states no search slot
            for act in (offer, "bye()"):
                state, _ = sim.play(
                    state, sim.act_from_words(state.tracker, parse_act(act)), seed_key(seed)
                )
            state = jax.device_get(state)
            if not state.user.goal.requests.unfilled.any():
                fits = all(meets(row, *wish) for wish in wishes_of(sim, state))
                assert (state.failure == -1) == fits
                results.add(fits)
    assert results == {True, False}


def program_key(sim, views=tuple(slot_features.VIEWS)):
    leaves, structure = jax.tree.flatten(sim.for_views(views))
    return structure, [(leaf.shape, leaf.dtype) for leaf in leaves]


def test_a_table_that_gained_rows_and_values_runs_the_same_program():
    more = [(f"yew {n}", f"shade {n % 20}", "bell", 10 * n, "07") for n in range(200)]
    grown = PyDial.build(bikes([*ROWS[1:], *more]), noise=0)
    assert program_key(grown) == program_key(simulator())
    assert program_key(grown, ("belief",)) != program_key(simulator(), ("belief",))


def test_rewards_patience_and_habits_change_the_task_and_not_the_program():
    changed = PyDial.build(
        bikes(),
        noise=0,
        success_reward=100,
        turn_penalty=2,
        patience=[1, 3],
        habits={"greeting": 1, "inform_combination": [0, 0]},
        error_tables={"lengths_right": [1, 0, 0, 0, 0]},
        held_out_goals=0.5,
    )
    assert program_key(changed) == program_key(simulator())
    states = [state for state in openings(changed, 60) if not state.user.question.asked.any()]
    assert {int(state.user.patience) for state in states} == {1, 2, 3}
    assert {changed.describe_user(state)[0] for state in states} == {"hello()"}

    user = WithUser("colour=green", sim=changed)
    user.reply("inform(name=fir, colour=green)")
    assert (user.timestep.reward, user.result(), user.timestep.reward) == (-2, "success", 98)
    assert changed.outcome(user.state).reward == 96
    assert changed.reward_factor == pytest.approx(0.2)


def test_changed_error_tables_shape_the_n_best_list():
    tables = {"lengths_wrong": [0, 1, 0, 0, 0], "positions": [1, 0, 0, 0], "confusions": [1, 0, 0]}
    sim = PyDial.build(bikes(), noise=1, error_tables=tables)
    for state in openings(sim, 30):
        kinds, said = state.heard.acts.kind, state.said
        assert kinds[0] != said.kind == kinds[1]
        assert (state.heard.confidence[3:] == 0).all()


def test_no_held_out_goal_is_met_in_training():
    sim = PyDial.build(bikes(), noise=0, held_out_goals=0.3)
    tested, trained = (
        {frozenset(w for w in wishes_of(sim, s) if w[1] != "dontcare") for s in openings(side)}
        for side in (sim, sim.for_training())
    )
    assert min(len(tested), len(trained)) > 50
    assert tested & trained == {frozenset()}  # those who only ask about a name have no goal


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"habits": {"thank_ack1": 0.9}}, "can add up to 1.1"),
        ({"held_out_goals": 1e-9}, "no goal for tests"),
        ({"error_tables": {"means_right": [1, 0]}}, "Give it 6"),
        ({"error_tables": {"positions": [0, 0, 0, 0]}}, "all are 0"),
        ({"error_tables": {"confusions": [0, 0, 1]}}, "another kind of act"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        PyDial.build(bikes(), noise=0.1, **settings)
