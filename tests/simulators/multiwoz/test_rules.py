"""Rules that the recordings seldom or never show, on an invented town."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dialrl import testing
from dialrl.backend.draws import Draws, fold
from dialrl.simulators.multiwoz.acts import lowest
from dialrl.simulators.multiwoz.dice import Taxi
from dialrl.simulators.multiwoz.ontology import VENUES, Domain, Intent, Slot
from dialrl.simulators.multiwoz.user.goal import NO_DOMAIN
from dialrl.simulators.multiwoz.values import EMPTY, MONDAY, ZERO, lexicon_of
from dialrl.training.evaluate import evaluate, openings, transcribe_tests
from dialrl.training.policies import Handcrafted, Random
from scripts.replay_multiwoz import goal_from

KEY = np.zeros(2, np.uint32)


class LoadedDice(NamedTuple):
    """The first option of every draw, and the most initiative."""

    always_rewrites: bool

    def rewrites(self, occasion):
        return jnp.asarray(self.always_rewrites)

    def echo(self, occasion, acts):
        return jnp.int32(0)

    def slot(self, occasion, slots):
        return lowest(slots)

    def initiative(self):
        return jnp.int32(4)

    def taxi(self, car_types):
        return Taxi(jnp.int32(0), jnp.zeros(2, jnp.int32))


@jax.jit
def step(simulator, state, action, dice):
    turn = simulator.system.turn_for(state.tracker, action, dice)
    return turn, simulator.proceed(state, turn, dice, KEY)[0]


begin = jax.jit(lambda simulator, goal, dice: simulator.begin(goal, dice, KEY))


class Dialogue:
    def __init__(self, simulator, *parts, rewrites=False):
        blank = {"info": {}, "first": {}, "wanted": [], "book": {}}
        self._simulator, self._dice = simulator, LoadedDice(rewrites)
        goal = goal_from([blank | part for part in parts], simulator)
        self.state = jax.device_get(begin(simulator, goal, self._dice))

    def say(self, *names):
        """What the system says, and the user's reply."""
        simulator, action = self._simulator, np.isin(self._simulator.spec.action_names, names)
        assert action.sum() == len(names)
        turn, self.state = jax.device_get(step(simulator, self.state, action, self._dice))
        return simulator.describe_act(turn), simulator.describe_user(self.state)[0]

    @property
    def failure(self):
        assert self.state.done
        return None if self.state.failure < 0 else self._simulator.failures[self.state.failure]


HOTEL = {"domain": "hotel", "info": {"area": "north", "price range": "cheap"}}
STAY = {"book stay": "2", "book day": "monday", "book people": "3"}


def test_the_first_booking_is_final_though_the_user_is_content(simulator):
    dialogue = Dialogue(simulator, HOTEL | {"book": STAY})
    assert dialogue.say("hotel-book") == ("book(hotel=00000000)", "bye()")
    assert "wrong day, time, stay or people" in dialogue.failure


def test_a_right_answer_of_no_fails_the_dialogue(simulator):
    for name, failure in (
        ("the wren", None),
        ("the lark", "the answers fit no row that meets the goal"),
    ):
        dialogue = Dialogue(simulator, HOTEL | {"info": {"name": name}, "wanted": ["parking"]})
        assert dialogue.say("hotel-inform-parking-1")[1] == "bye()"
        assert dialogue.failure == failure


def test_a_rewritten_number_of_people_reaches_the_tracker(simulator):
    journey = {"departure": "ely", "destination": "cambridge", "day": "friday"}
    train = {"domain": "train", "info": journey, "book": {"book people": "3"}}
    dialogue = Dialogue(simulator, HOTEL | {"book": STAY}, train, rewrites=True)
    # The train's 3 is pushed first, so the hotel's rewrites it.
    dialogue.say("train-request-book_people")
    assert dialogue.say("hotel-book")[1] == "inform(train-book_people=the same)"
    assert "book people=the same" in simulator.describe_belief(dialogue.state)[-1]


def test_a_rewritten_area_matches_no_row_until_it_is_asked_for(simulator):
    sight = {"domain": "attraction", "info": {"area": "north"}, "wanted": ["phone"]}
    dialogue = Dialogue(simulator, sight, HOTEL | {"wanted": ["phone"]}, rewrites=True)
    dialogue.say("attraction-inform-phone-1")
    assert "same area as the attraction" in simulator.describe_user(dialogue.state)[0]
    assert dialogue.state.tracker.matches[Domain.HOTEL] == 0
    assert dialogue.say("hotel-request-area")[1] == "inform(hotel-area=north)"
    assert dialogue.state.tracker.matches[Domain.HOTEL] == 2


@pytest.mark.parametrize(
    ("believed", "said"),
    [
        ({Slot.FOOD: "thai"}, "nooffer(restaurant-food=thai)"),
        ({Slot.FOOD: "thai", Slot.AREA: "any"}, "nooffer(restaurant-area=any)"),
        ({Slot.NAME: "any", Slot.AREA: "any"}, "nooffer(restaurant-name=any)"),
        (dict.fromkeys((Slot.NAME, Slot.AREA, Slot.FOOD), "any"), "nooffer(restaurant)"),
    ],
)
def test_nooffer_names_the_slot_that_is_in_the_way(simulator, believed, said):
    dialogue = Dialogue(simulator, {"domain": "police", "wanted": ["phone"]})
    tracker = jax.tree.map(np.array, dialogue.state.tracker)
    for slot, text in believed.items():
        tracker.belief[Domain.RESTAURANT, slot] = lexicon_of(simulator.domain).number(text)
    tracker.matches[Domain.RESTAURANT] = len(believed) == 1
    dialogue.state = dialogue.state._replace(tracker=tracker)
    assert dialogue.say("restaurant-nooffer")[0] == said


def test_the_evaluator_hears_the_turn_that_the_user_ignores(simulator):
    dialogue = Dialogue(simulator, {"domain": "police", "wanted": ["phone"]})
    assert {dialogue.say()[1] for _ in range(19)} == {"request(police-phone)"}
    assert dialogue.say("police-inform-phone-1")[1] == "bye()"
    assert dialogue.failure is None


def test_the_agenda_has_room_for_all_that_the_system_can_provoke(simulator):
    dinner = {"domain": "restaurant", "info": {"food": "thai"}, "wanted": ["phone"]}
    taxi = {"domain": "taxi", "info": {"leave at": "10:00"}, "wanted": ["type", "phone"]}
    dialogue = Dialogue(simulator, HOTEL | {"wanted": ["phone", "parking"]}, dinner, taxi)
    everything = [name for name in simulator.spec.action_names if "-no" not in name]
    sizes = []
    while not dialogue.state.done:
        dialogue.say(*everything)
        stack = dialogue.state.user.agenda.stack
        assert np.count_nonzero(stack.words) == stack.size
        sizes.append(stack.size + dialogue.state.meant.size)
    assert 15 < max(sizes) <= simulator.agenda_room


def test_goals_match_a_row_and_their_domains_are_tied_together(simulator):
    parts = jax.tree.map(
        lambda *fields: np.concatenate(fields),
        *(states.goal.parts for states in openings(simulator, 2000, seed=0)),
    )
    number = lexicon_of(simulator.domain).number

    def values(domain, slot):
        return np.where(parts.domain == domain, parts.values[..., slot], EMPTY).sum(axis=1)

    has_book = parts.values[..., Slot.BOOK_DAY :].any(axis=-1)
    assert ((parts.wanted != 0) | has_book)[parts.domain != NO_DOMAIN].all()
    hotels = zip(
        values(Domain.HOTEL, Slot.AREA), values(Domain.HOTEL, Slot.PRICE_RANGE), strict=True
    )
    pairs = ("", ""), ("north", "cheap"), ("south", "expensive")
    assert set(hotels) == {tuple(map(number, pair)) for pair in pairs}
    assert number("20:00") not in values(Domain.TRAIN, Slot.LEAVE_AT)
    assert set(parts.domain[parts.first_slot != Slot.NONE]) == set(VENUES)
    at_museum = values(Domain.ATTRACTION, Slot.TYPE) == number("museum")
    assert not (parts.wanted[at_museum] >> Slot.ENTRANCE_FEE & 1).any()

    day, stay = (values(Domain.HOTEL, slot) for slot in (Slot.BOOK_DAY, Slot.BOOK_STAY))
    leaves = (day != EMPTY) & (values(Domain.TRAIN, Slot.DESTINATION) == number("ely"))
    assert leaves.sum() > 10
    assert ((values(Domain.TRAIN, Slot.DAY) - day - (stay - ZERO))[leaves] % 7 == 0).all()
    assert (values(Domain.TRAIN, Slot.DAY)[leaves] - MONDAY < 7).all()
    with_taxi, time = parts.domain[:, 2] == Domain.TAXI, values(Domain.RESTAURANT, Slot.BOOK_TIME)
    assert (values(Domain.TAXI, Slot.ARRIVE_BY) == time)[with_taxi].all()
    assert not values(Domain.TAXI, Slot.DEPARTURE)[with_taxi].any()


def test_noise_misses_or_swaps_values_at_its_rate_and_nothing_else(simulator):
    played = transcribe_tests(simulator.with_noise(0.3, 0.3), Handcrafted(), 512, seed=0)
    values = missed = swapped = 0
    for at in zip(*np.nonzero(played.dialogues.mask), strict=True):
        meant, heard = (
            {act[:3]: act.value for act in type(turn)(turn.words[at], turn.size[at]).listed()}
            for turn in (played.states.meant, played.states.heard)
        )
        assert heard.keys() <= meant.keys()
        for (domain, intent, slot), value in meant.items():
            got = heard.get((domain, intent, slot))
            if intent == Intent.INFORM and slot < Slot.ADDRESS:
                if len(simulator.domain.odds[domain].values.get(slot, ())) > 1:
                    values, missed = values + 1, missed + (got is None)
                    swapped += got not in (None, value)
            else:
                assert got == value
    assert (missed / values, swapped / values) == pytest.approx((0.15, 0.15), abs=0.03)


def test_it_keeps_the_contract(simulator):
    testing.check_simulator(simulator.with_noise(0.2, 0.2))


def test_the_evaluator_scores_the_same_dialogues_however_many_it_plays(simulator):
    few, many = (evaluate(simulator, Random(), count, seed=0) for count in (300, 1000))
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b[:300]), few, many)
    assert (many.measures["acts_per_step"] == 1).all()


@pytest.mark.slow
def test_a_gpus_code_path_plays_the_same_dialogues(simulator):
    """There every branch runs for every dialogue, and no loop may then go on for ever."""
    noisy, keys = simulator.with_noise(0.2, 0.2), fold(KEY, np.arange(64))

    def dialogue(key):
        def turn(number, state):
            draws = Draws(fold(key, number))
            action = draws.chance(np.full(noisy.spec.actions, 0.1))
            return noisy.play(state, noisy.system.resolve(state.tracker, action, key), draws.key())[
                0
            ]

        return jax.lax.fori_loop(0, 21, turn, noisy.reset(key))

    together = jax.jit(jax.vmap(dialogue))(keys)
    one_by_one = jax.lax.map(dialogue, keys)
    jax.tree.map(np.testing.assert_array_equal, together, one_by_one)
    assert together.done.all()
