import jax
import numpy as np
import pytest

from dialrl.agents.parts.replay import Transitions
from dialrl.backend.draws import seed_key
from tests.agents.examples import dialogues, flat, make

learn = jax.jit(lambda agent, learner, fresh: agent.learn(learner, fresh, 0, seed_key(1)))


def round_with(successes):
    """Four dialogues of five turns."""
    fresh = dialogues([5] * 4)._replace(extras=None)
    reward = -1.0 * fresh.mask
    reward[:, 4] += np.where(np.arange(4) < successes, 80, -40)
    return fresh._replace(reward=reward)


@pytest.mark.parametrize(("name", "bootstrap"), [("dqn", 8.0), ("ddqn", 4.0)])
def test_td_errors_of_a_table_of_values(name, bootstrap):
    def table(*q):
        return {"q": {"kernel": np.zeros((1, 3)), "bias": np.array(q)}}

    views = {"belief": np.zeros((2, 1))}
    turns = Transitions(
        views=views,
        action=np.array([1, 2]),
        reward=np.array([-20.0, 20.0]),
        last=np.array([False, True]),
        next_views=views,
        next_legal=np.array([[False, True, True]] * 2),
    )
    agent = make(name, discount=0.5, loss="squared", duelling=False)
    loss, errors = jax.jit(agent.batch_loss)(
        table(9.0, 2.0, 1.5), table(50.0, 4.0, 8.0), turns, np.array([1.0, 0.5])
    )

    first, second = -1 + 0.5 * bootstrap - 2, 1 - 1.5
    assert errors.tolist() == [first, second]
    assert loss == (first**2 / 2 + 0.5 * second**2 / 2) / 2


def test_tcbot_recipe_flushes_on_a_best_round_and_trains_on_the_whole_pool():
    agent = make("dqn", sim="tcbot", replay=200, minibatch=8, update_every=4)
    learner = jax.jit(agent.init)(seed_key(0))
    history = []
    for successes in (1, 2, 4, 1, 2, 0):
        learner, statistics = learn(agent, learner, round_with(successes))
        history.append((int(learner.replay.size), int(statistics["updates"])))

    # Under 0.3; a best; the refill, which is not judged; worse; equal to the best; the refill.
    assert history == [(20, 2), (0, 0), (20, 2), (40, 5), (0, 0), (20, 2)]
    assert (flat(learner.target) == flat(learner.weights)).all()


def test_priorities_follow_the_errors_and_new_turns_get_the_highest():
    settings = {"hidden": [4], "replay": 64, "minibatch": 32, "warm_up": 1, "updates": 20}
    agent = make("dqn", **settings, prioritised=True, duelling=True, priority_exponent=1.0)
    learner, _ = learn(agent, jax.jit(agent.init)(seed_key(0)), round_with(4))
    priorities = np.asarray(learner.priorities)
    rewarded = np.arange(20) % 5 == 4

    assert priorities[:20][rewarded].min() > 5 * priorities[:20][~rewarded].max()
    assert not priorities[20:].any()
    waiting, _ = learn(agent.replace(warm_up=1000), learner, round_with(0))
    assert (waiting.priorities[20:40] == priorities.max()).all()
