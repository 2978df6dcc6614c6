"""The rules on a domain small enough to check by eye. These need no recorded data."""

from collections import Counter
from dataclasses import replace

import jax
import numpy as np
import pytest

from dialrl.acts import parse_act
from dialrl.backend.draws import Draws, fold, seed_key
from dialrl.errors import UserError
from dialrl.simulators.tcbot.acts import ABSENT, ACTION_NAMES, NO_SLOT, SLOT, only, slot_names
from dialrl.simulators.tcbot.domain import MovieDomain
from dialrl.simulators.tcbot.files import SLOTS, MovieGoal
from dialrl.simulators.tcbot.knowledge import vocabulary_of
from dialrl.simulators.tcbot.noise import INTACT
from dialrl.simulators.tcbot.simulator import TCBot
from dialrl.simulators.tcbot.user import Agenda

DOMAIN = MovieDomain(
    name="tiny",
    rows=(
        {"moviename": "Orbit", "theater": "b", "city": "Ély"},
        {"moviename": "orbit", "theater": "a", "city": "ély"},
        *[{"moviename": "teapot", "theater": "c"}] * 40,
    ),
    goals=(
        MovieGoal({"moviename": "orbit", "numberofpeople": "2"}, ("theater",)),
        MovieGoal({"city": "ély", "greeting": "hi"}, ("city",)),
        MovieGoal({}, ()),
    ),
    dictionary={"numberofpeople": ("8", "9")},
)
SIMULATOR = TCBot.build(DOMAIN, noise=0.0, max_turns=12)
KEY = seed_key(0)

begin = jax.jit(TCBot.begin)
observe = jax.jit(lambda state: SIMULATOR.system.observe(state.tracker, ("belief", "turn")).views)


@jax.jit
def step(simulator, state, action):
    act = simulator.system.resolve(state.tracker, action, KEY)
    return act, *simulator.play(state, act, KEY)


class Dialogue:
    def __init__(self, goal=0, told="moviename", asked="theater", noise=0.0, **keys):
        self.simulator = TCBot.build(DOMAIN, noise=noise, max_turns=12, **keys)
        draws = np.int32([goal, SLOT.get(told, NO_SLOT), SLOT[asked]])
        self.state = begin(self.simulator, *draws, np.float32(noise))

    def say(self, *actions):
        """What the system said last, and the reply as heard."""
        for action in actions:
            act, self.state, self.timestep = step(
                self.simulator, self.state, ACTION_NAMES.index(action)
            )
        return self.simulator.describe_act(act), self.simulator.describe_user(self.state)[1]

    @property
    def failure(self):
        index = int(self.state.failure)
        return TCBot.failures[index] if index >= 0 else None


def test_a_good_dialogue_pays_twice_the_turn_limit_less_its_other_steps():
    dialogue = Dialogue()
    assert dialogue.say("request_theater")[1] == "request(theater, numberofpeople=2)"
    assert dialogue.say("inform_theater") == ("inform(theater=a)", "request(ticket)")
    dialogue.say("inform_taskcomplete", "thanks")
    assert (dialogue.timestep.reward, dialogue.timestep.done) == (24, True)
    assert SIMULATOR.outcome(dialogue.state)[:4] == (True, 21, 8, -1)


@pytest.mark.parametrize(
    ("actions", "failure"),
    [
        ([], "no booking"),
        (["request_theater", "inform_taskcomplete"], "never answered"),
        (["request_theater", "inform_theater", "inform_taskcomplete", "inform_zip"], "nothing"),
        (["request_theater", "inform_theater", "inform_taskcomplete", *["deny"] * 3], "ran out"),
    ],
)
def test_a_failure_names_its_cause(actions, failure):
    dialogue = Dialogue()
    dialogue.say(*actions, "thanks")
    assert failure in dialogue.failure
    assert dialogue.timestep.reward == -12


def test_rewards_are_settings_that_compile_nothing():
    Dialogue().say("deny")
    compiled, keys = (
        step._cache_size(),
        {"success_reward": 96, "failure_penalty": 2, "turn_penalty": 0.5},
    )
    good, bad = Dialogue(held_out_goals=0.4, **keys), Dialogue(**keys)
    good.say("request_theater", "inform_theater", "inform_taskcomplete")
    assert good.timestep.reward == -0.5
    good.say("thanks")
    bad.say("deny", "thanks")

    assert (good.timestep.reward, good.simulator.outcome(good.state).reward) == (96, 94.5)
    assert (bad.timestep.reward, bad.simulator.outcome(bad.state).reward) == (-2, -2.5)
    assert (good.simulator.reward_factor, SIMULATOR.reward_factor) == (24 / 96, 1)
    assert step._cache_size() == compiled


def test_held_out_goals_are_met_in_tests_and_never_in_training():
    repeated = MovieGoal({"numberofpeople": "2", "moviename": "ORBIT"}, ("theater",))
    domain = replace(DOMAIN, goals=(*DOMAIN.goals, repeated))
    goals = jax.jit(
        lambda at: jax.vmap(lambda n: at.reset(fold(KEY, n)).goal_index)(np.arange(200))
    )
    for share in (0.3, 0.7):
        simulator = TCBot.build(domain, noise=0.0, held_out_goals=share)
        tests, training = (
            {*goals(side).tolist()} for side in (simulator, simulator.for_training())
        )
        assert sorted([*tests, *training]) == [0, 1, 2, 3]
        assert (0 in tests) == (3 in tests)
        assert len(tests - {3}) == round(3 * share)
    assert {*goals(TCBot.build(domain, noise=0.0).for_training()).tolist()} == {0, 1, 2, 3}
    with pytest.raises(UserError, match="leaves no goal for training"):
        TCBot.build(domain, noise=0.0, held_out_goals=0.9)


def test_a_full_act_may_only_say_what_the_knowledge_base_would():
    tracker = jax.device_get(Dialogue().state.tracker)
    assert [row["theater"] for row in SIMULATOR.matches(tracker)] == ["b", "a"]
    for text in ("inform(theater)", "INFORM(theater=A)"):
        act = SIMULATOR.act_from_words(tracker, parse_act(text))
        assert SIMULATOR.describe_act(act) == "inform(theater=a)"
    for text in ("inform(theater=c)", "request(date, city)", "sing()"):
        with pytest.raises(UserError, match=r"fills in|no action"):
            SIMULATOR.act_from_words(tracker, parse_act(text))


def test_a_booking_without_a_constraint_is_denied():
    assert Dialogue().say("inform_taskcomplete")[1] == "deny()"


def test_the_knowledge_base_ignores_case_but_the_user_does_not():
    assert Dialogue().say("inform_moviename") == (
        "inform(moviename=Orbit)",  # the first in byte order of two that tie
        "inform(theater, moviename=orbit)",
    )


def test_only_ascii_letters_are_folded():
    vocabulary = vocabulary_of(DOMAIN)
    assert vocabulary.folded[vocabulary.code("city", "Ély")] == vocabulary.code("city", "Ély")
    assert vocabulary.folded[vocabulary.code("city", "ély")] == vocabulary.code("city", "ély")


def test_a_goal_without_constraints_matches_every_row():
    dialogue = Dialogue(goal=2, told=None, asked="ticket")
    counts = observe(dialogue.state)["turn"][SIMULATOR.spec.view("turn").block("row_counts")]
    assert np.allclose(counts, 0.42)
    assert dialogue.say("inform_theater")[0] == "inform(theater=c)"


def test_a_slot_that_is_both_constraint_and_request_must_be_settled_twice():
    dialogue = Dialogue(goal=1, told="greeting", asked="city")
    for left in (["city", "ticket"], ["ticket"]):
        dialogue.say("request_city")
        assert slot_names(dialogue.state.user.agenda.slots) == left


def test_an_agenda_draws_each_copy_equally_often():
    agenda = Agenda.of(only(2) | only(28), only(2) | only(0))
    drawn = jax.jit(jax.vmap(lambda n: agenda.draw(Draws(fold(KEY, n)))))(np.arange(4000))
    expected = {0: 1000, 2: 2000, 28: 1000}
    assert Counter(drawn.tolist()) == pytest.approx(expected, abs=120)


def test_the_total_count_falls_to_zero_once_the_number_of_people_is_known():
    dialogue, view = Dialogue(), SIMULATOR.spec.view("belief")
    assert observe(dialogue.state)["belief"][view.block("total_count")] == pytest.approx(0.02)
    dialogue.say("request_numberofpeople")
    observation = np.asarray(observe(dialogue.state)["belief"])
    assert np.flatnonzero(observation[view.block("row_counts")]).tolist() == [SLOT["moviename"]]


def test_the_papers_view_is_tcbots_without_history_and_totals():
    simulator = TCBot.build(DOMAIN, noise=0.0)
    assert [view.shape for view in simulator.spec.views] == [(272,), (197,), (29,)]
    state = Dialogue().state
    observation = jax.jit(
        lambda: simulator.system.observe(state.tracker, ("belief", "turn")).views
    )()
    assert (observation["turn"] == observation["belief"][np.r_[0:138, 167, 212:241, 242:271]]).all()


def test_the_user_believes_a_swapped_value_and_forgets_a_deleted_one():
    swapped, deleted = Dialogue(noise=1.0), Dialogue(noise=1.0, slot_error_mode=3)
    assert swapped.say("request_numberofpeople")[1][:-2] == "inform(numberofpeople="
    assert SIMULATOR.describe_user(swapped.state)[0] == "inform(numberofpeople=2)"
    swapped.say("deny")
    assert vocabulary_of(DOMAIN).decode(swapped.state.user.memory)["numberofpeople"] in ("8", "9")
    assert deleted.say("request_numberofpeople")[1] == "inform()"
    assert slot_names(deleted.state.user.agenda.slots) == ["theater", "ticket"]


@pytest.mark.parametrize(
    ("mode", "share", "swapped"),
    [(0, None, 0.4), (1, None, 0.132), (2, None, 0.0), (3, None, 0.0), (0, 0.5, 0.2)],
)
def test_each_mode_swaps_and_deletes_at_its_rates(mode, share, swapped):
    keys = {"slot_error_mode": mode, "swapped_share": share, "intent_noise": 0.3}
    model = TCBot.build(DOMAIN, noise=0.4, **keys).errors
    errors = jax.device_get(_draw_errors(model, np.arange(8000)))
    people, city = (errors.values[:, SLOTS.index(slot)] for slot in ("numberofpeople", "city"))
    assert np.mean(people > ABSENT) == pytest.approx(swapped, abs=0.02)
    assert np.mean(people == ABSENT) == pytest.approx(0.4 - swapped, abs=0.02)
    assert not (city > ABSENT).any()  # the dictionary has no cities
    assert np.mean(errors.label != INTACT) == pytest.approx(0.3, abs=0.02)
    assert set(errors.label) == {INTACT, *range(11)}


@jax.jit
def _draw_errors(model, numbers):
    return jax.vmap(lambda number: model.draw(0.4, Draws(fold(KEY, number))))(numbers)
