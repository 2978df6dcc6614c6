import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dialrl.agents.parts.replay import DialogueReplay, TurnReplay
from dialrl.backend.draws import seed_key
from tests.agents.examples import SPEC, STEPS, dialogues, whole

add = jax.jit(lambda replay, fresh: replay.add(fresh))


def numbered(lengths, first=1):
    """Dialogues whose turns are numbered in their rewards and beliefs."""
    made = dialogues(lengths)
    number = (first - 1 + made.mask.cumsum().reshape(made.mask.shape)) * made.mask
    belief = np.broadcast_to(number[..., None], made.views["belief"].shape)
    return made._replace(
        views={"belief": np.float32(belief)}, reward=np.float32(number), extras=None
    )


def test_dialogue_replay_overwrites_the_oldest_and_draws_only_what_it_holds():
    drawn = jax.jit(lambda replay: replay.dialogues.mask[replay.pick(seed_key(0), 100)].sum(1))
    replay = add(DialogueReplay.empty(SPEC, ("belief",), 3), numbered([1, 2]))
    assert set(drawn(replay).tolist()) == {1, 2}
    replay = add(replay, numbered([3, 4]))
    assert set(drawn(replay).tolist()) == {2, 3, 4}
    assert (replay.added, replay.turns_added) == (4, 10)


@pytest.mark.parametrize(
    ("second", "kept", "last"),
    [([2, 1], [3, 4, 5, 6, 7], [4, 6, 7]), ([4, 5], [9, 10, 11, 12, 13], [13])],
    ids=["wraps round", "more turns than places"],
)
def test_turn_replay_keeps_the_newest_turns_with_their_successors(second, kept, last):
    replay = add(TurnReplay.empty(SPEC, ("belief",), 5), numbered([1, 3]))
    replay = add(replay, numbered(second, first=5))
    turns = jax.device_get(jax.jit(TurnReplay.transitions)(replay, np.arange(5)))

    assert sorted(turns.reward) == kept
    assert sorted(turns.reward[turns.last]) == last
    assert (turns.next_views["belief"][:, 0] == turns.reward + 1)[~turns.last].all()


def test_weighted_draws_follow_the_weights_of_stored_turns_only():
    replay = add(TurnReplay.empty(SPEC, ("belief",), 5), numbered([1, 2]))
    draw = jax.jit(lambda weights: replay.pick_weighted(seed_key(0), 4000, weights))
    rows, probability = draw(np.array([1.0, 0.0, 3.0, 50.0, 50.0]))

    assert set(zip(rows.tolist(), probability.tolist(), strict=True)) == {(0, 0.25), (2, 0.75)}
    assert np.mean(np.asarray(rows) == 2) == pytest.approx(0.75, abs=0.025)


@jax.jit
def packed(batch):
    def read(turns):
        to_go = turns.timeline.ahead(turns.reward).sum(1)
        return jnp.where(turns.timeline.mask, turns.reward, 0), to_go, turns.dialogue

    return batch.stack(read)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, STEPS), min_size=25, max_size=25))
@example([STEPS] * 25)
@example([16] * 25)
def test_packing_gives_every_turn_once_and_splits_no_dialogue(lengths):
    store = numbered(lengths)
    chunks, parts = jax.device_get(packed(whole(store)))
    number, to_go, dialogue = (part[:chunks].ravel() for part in parts)
    real = number > 0

    assert number[real].tolist() == list(range(1, sum(lengths) + 1))
    assert (to_go[real] == store.reward[:, ::-1].cumsum(1)[:, ::-1][store.mask]).all()
    assert (dialogue[real] == np.repeat(np.arange(25), lengths)).all()
