"""Estimate the goal filter's rates from what a system can observe, and write goal_rates.json.

python -m scripts.fit_goal_filter

A fixed policy, which often asks about a random slot, talks to simulated users about the invented
hotels. The rates are those under which the filter best predicts each answer as it is then heard.
No goal, true act or setting of the simulator is read. Stored slotq weights depend on the rates.
"""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dialrl.backend.draws import Draws
from dialrl.backend.runtime import configure_jax
from dialrl.domains.catalogue import load_domain
from dialrl.simulators.arrays import one_of
from dialrl.simulators.pydial.acts import DONTCARE, USER_KINDS, Kind, NBest, SystemAct, slot_of
from dialrl.simulators.pydial.ontology import Room
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.pydial.system.goal_filter import (
    RATES_FILE,
    GoalFilter,
    Prompt,
    stated_wishes,
)
from dialrl.simulators.pydial.system.goal_prior import MOST_WISHES, Census
from dialrl.simulators.pydial.system.summary_actions import CONFIRM, REQUEST, Actions
from dialrl.training.evaluate import transcribe_tests
from dialrl.training.policies import Policy

HOTELS = Path(__file__).parents[1] / "examples" / "hotels.csv"
CONDITIONS = (
    {"noise": 0.0},
    {"noise": 0.15},
    {"noise": 0.15, "user": "unfriendly"},
    {"noise": 0.3, "errors": "set3"},
)
DIALOGUES, TURNS, FIRST_SEED = 2500, 16, 100  # under each condition, with each kind of user
STEPS, BATCH, LEARNING_RATE, SHRINKAGE = 1200, 64, 0.08, 3e-5
MATCHES = (1, 2, 3, 4, 5, 6)


class Logs(NamedTuple):
    """The system's side of some dialogues."""

    prompts: SystemAct
    heard: NBest
    mask: np.ndarray


class Probing(Policy):
    """It informs when that is timely, and asks otherwise. Three turns in ten, it asks anyway."""

    @property
    def views(self):
        return ("actions",)

    def choose(self, memory, observation, key):
        draws, (senseless, timely, known) = Draws(key), observation.views["actions"].T
        numbers = np.arange(len(known))
        actions = Actions((len(known) - Actions(0).count) // 3)
        verb = np.where(numbers < actions.inform, numbers % 3, -1)
        usual = (verb == REQUEST) * (1.02 - known) + (verb == CONFIRM) * 0.3 * (1 - known)
        usual += 0.3 * (numbers == actions.reqmore) + 1e-6
        sensible = observation.legal & (senseless == 0)
        usual = sensible * jnp.where((sensible * timely).any(), timely, usual)
        probing = (verb >= 0) & (verb != CONFIRM)
        return draws.weighted(jnp.where(draws.chance(0.3), probing, usual)), None, None


def collect(domain):
    parts = []
    for seed, condition in enumerate(CONDITIONS, start=FIRST_SEED):
        simulator = PyDial.build(domain, max_turns=TURNS, masks=False, **condition)
        played = transcribe_tests(simulator, Probing(), DIALOGUES, seed)
        states = played.states
        parts.append(Logs(states.tracker.history.last_act, states.heard, played.dialogues.mask))
    return jax.tree.map(lambda *each: np.concatenate(each), *parts)


def first_rates():
    """Users answer, are mostly heard rightly and seldom change their minds. All else is 0."""
    loose = {"codes": [0, 0, 0], "counts": [0] * (MOST_WISHES + 1)}
    turn = {
        "change": [0, -6, -2, -2, -4, 0, 0],
        "right": [2, 0, 0, 0, 0, 0, 10],
        "other": [0] * 3,
        "none": [0] * 2,
        "passes_over": [-2, 0, 0, 0],
        "passes_over_after": [0] * len(Prompt),
        "holds_back": [2, 0, 0, 0],
        "holds_back_after": [0] * len(Prompt),
        "kind_after": [[0] * len(USER_KINDS)] * len(Prompt),
        "hypothesis": [0, 1, 0, 0, -2, 0, 0, 0, 0],
        "lost": [0, 1, 0, 0],
    }
    narrow = loose | {"narrow": [0, 0], "matches": [0] * len(MATCHES)}
    rates = {"loose": loose, "narrow": narrow, "turn": turn, "answers": {"misheard": [-3, -3]}}
    return jax.tree.map(np.float32, rates, is_leaf=lambda x: isinstance(x, list))


def surprise(rates, goal_filter, system, logs):
    """Of one dialogue's answers, before each was heard, and how many it has."""
    ontology = system.ontology

    def take_turn(belief, turn):
        prompt, heard, is_played = turn
        slot = jnp.clip(slot_of(prompt.items[0]), 0, ontology.search_slots - 1)
        wishes = belief.wishes[slot]
        # A user without a real wish says dontcare, or speaks of another slot.
        answer = stated_wishes(heard.acts, prompt, ontology.search_slots)[0, slot]
        chance = jnp.where(answer > DONTCARE, wishes[answer], wishes[DONTCARE] + wishes[-1])
        as_none, as_any = 1e-4 + jax.nn.sigmoid(rates["misheard"]) * (heard.confidence[0] < 1)
        chance = (1 - as_none - as_any) * chance + as_none * (answer <= DONTCARE)
        chance += as_any / (1 + ontology.value_counts[slot])
        is_answer = one_of(prompt.kind, Kind.REQUEST, Kind.SELECT) & is_played
        is_answer &= heard.acts.kind[0] == Kind.INFORM
        belief = goal_filter.hear(belief, heard, prompt, ontology, system.database)
        return belief, jnp.stack([-jnp.log(chance), 1]) * is_answer

    return jax.lax.scan(take_turn, goal_filter.blank(), logs)[1].sum(axis=0)


def gradient_on(domain, kind):
    """The mean surprise of a batch, and its gradient."""
    system = jax.device_put(PyDial.build(domain, noise=0).system)
    census = Census.of(domain, Room.of(domain), MATCHES)

    def loss(rates, logs):
        goal_filter = GoalFilter(census.prior(rates[kind], jnp), rates["turn"])
        each = jax.vmap(partial(surprise, rates["answers"], goal_filter, system))(logs)
        return each[:, 0].sum() / each[:, 1].sum()

    return jax.jit(jax.value_and_grad(loss))


def main():
    configure_jax()
    rates = start = first_rates()
    hotels = load_domain(HOTELS)
    domains = {"narrow": replace(hotels, goals="pydial"), "loose": hotels}
    tasks = [(gradient_on(domain, kind), collect(domain)) for kind, domain in domains.items()]
    adam = optax.adam(optax.cosine_decay_schedule(LEARNING_RATE, STEPS), b2=0.99)

    @jax.jit
    def descend(rates, state, gradient):
        gradient = optax.tree.add_scale(gradient, SHRINKAGE, optax.tree.sub(rates, start))
        change, state = adam.update(gradient, state)
        return optax.apply_updates(rates, change), state

    state, random, losses = adam.init(rates), np.random.default_rng(0), []
    for step in range(STEPS):
        gradient_of, logs = tasks[step % len(tasks)]
        batch = random.integers(len(logs.mask), size=BATCH)
        loss, gradient = gradient_of(
            rates, jax.tree.map(partial(np.take, indices=batch, axis=0), logs)
        )
        rates, state = descend(rates, state, gradient)
        losses.append(float(loss))
    print(f"Log loss of an answer: {np.mean(losses[:2]):.3f}, then {np.mean(losses[-200:]):.3f}")

    def written(section):
        rounded = {name: np.float64(x).round(2).tolist() for name, x in rates[section].items()}
        lines = ",\n".join(f'  "{name}": {json.dumps(x)}' for name, x in rounded.items())
        return f' "{section}": {{\n{lines}\n }}'

    sections = ",\n".join(map(written, ("loose", "narrow", "turn")))
    Path(str(RATES_FILE)).write_text(f"{{\n{sections}\n}}\n")


if __name__ == "__main__":
    main()
