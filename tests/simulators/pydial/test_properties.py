"""Laws that hold in every dialogue, on the built-in domain."""

import jax
import numpy as np
import pytest

from dialrl.domains.catalogue import load_domain
from dialrl.simulators.pydial.acts import Act, Kind
from dialrl.simulators.pydial.ontology import python2_order
from dialrl.simulators.pydial.simulator import PyDial
from dialrl.simulators.pydial.user.errors import neighbour_table
from dialrl.training.evaluate import transcribe_tests
from dialrl.training.policies import Random

NOISE = 0.3


@pytest.fixture(scope="module")
def simulator():
    return PyDial.build(load_domain("restaurants"), noise=NOISE)


def transcribed(simulator):
    return transcribe_tests(simulator, Random(), 1000, 0, ("belief",))


@pytest.fixture(scope="module")
def played(simulator):
    return transcribed(simulator)


def first_hypothesis_is_wrong(played):
    """On the first turn, since how long a dialogue lasts depends on its errors."""
    said, heard = jax.tree.map(lambda x: x[:, 0], (played.states.said, played.states.heard.acts))
    first = jax.tree.map(lambda x: x[:, 0], heard)
    return np.asarray(jax.vmap(Act.fingerprint)(said) != jax.vmap(Act.fingerprint)(first))


def test_the_built_in_domain_has_the_papers_shape(simulator):
    assert simulator.spec.view("belief").shape == (268,)
    assert simulator.spec.actions == 16


def test_beliefs_are_distributions(simulator, played):
    beliefs = played.dialogues.views["belief"]
    assert beliefs.min() >= 0
    assert beliefs.max() <= 1 + 1e-6
    blocks = simulator.spec.view("belief").blocks
    totals = [b for b in blocks if b.name.startswith("slot:") or b.name == "method"]
    assert len(totals) == 5
    for block in totals:
        np.testing.assert_allclose(beliefs[..., block.start : block.stop].sum(-1), 1, atol=1e-5)


def test_the_return_is_the_bonus_less_the_turns(played):
    success, reward, turns, *_ = played.outcome
    assert 0 < success.mean() < 1
    np.testing.assert_array_equal(turns, played.dialogues.mask.sum(axis=1))
    np.testing.assert_array_equal(reward, 20 * success - turns)


def test_confidences_add_up_to_one_and_goodbye_is_never_misheard_into_being(played):
    heard, said = played.states.heard, played.states.said
    np.testing.assert_allclose(heard.confidence.sum(axis=-1), 1, atol=1e-5)
    hears_bye = ((heard.acts.kind == Kind.BYE) & (heard.confidence > 0)).any(axis=-1)
    assert hears_bye.any()
    assert (said.kind[hears_bye] == Kind.BYE).all()


def test_noise_is_the_chance_that_the_first_hypothesis_is_wrong(played):
    assert first_hypothesis_is_wrong(played).mean() == pytest.approx(NOISE, abs=0.05)


def test_without_noise_the_true_act_arrives_alone(simulator):
    played = transcribed(simulator.with_noise(0, 0))
    assert not first_hypothesis_is_wrong(played).any()
    assert (played.states.heard.confidence[..., 0] == 1).all()


def test_a_range_of_noise_gives_each_dialogue_one_rate(simulator):
    rates = transcribed(simulator.with_noise(0.1, 0.3)).states.error_rate
    assert (rates == rates[:, :1]).all()
    np.testing.assert_allclose(np.quantile(rates, [0, 0.5, 1]), [0.1, 0.2, 0.3], atol=0.015)


def test_with_masks_off_only_bye_repeat_and_restart_stay_masked(simulator):
    unmasked = PyDial.build(simulator.domain, noise=NOISE, masks=False)
    legal = transcribed(unmasked).dialogues.legal.reshape(-1, 16)
    names = np.array(simulator.spec.action_names)
    assert set(names[~legal.all(axis=0)]) == {"bye", "repeat", "restart"}
    assert set(names[~legal.any(axis=0)]) == {"repeat", "restart"}


def test_dictionary_order_is_that_of_python_2():
    assert python2_order("abcde") == list("acbed")
    slots = ["area", "food", "name", "pricerange"]
    assert python2_order(slots) == ["food", "pricerange", "name", "area"]


def test_nearer_spellings_are_likelier_confusions():
    words, chances = neighbour_table(["cat", "cut", "dog"])
    of_cat = dict(zip(words[0, :2], chances[0, :2], strict=True))
    # The distances 1 and 3 give the weights 3/4 + 0.15 and 1/4 + 0.15.
    assert of_cat == pytest.approx({1: 0.9 / 1.3, 2: 0.4 / 1.3})


def test_words_tied_for_the_last_places_share_them():
    words, chances = neighbour_table([f"{letter}at" for letter in "bcfhmprsv"])
    assert set(words[0, chances[0] > 0]) == set(range(1, 9))
    np.testing.assert_allclose(chances[0, chances[0] > 0], 1 / 8, rtol=1e-6)
