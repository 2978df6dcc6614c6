import numpy as np
import pytest

from dialrl import api
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Policy

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env  # noqa: E402

from dialrl.gym import score  # noqa: E402


@pytest.fixture(scope="module", params=["dialrl/PyDial-v0", "dialrl/TCBot-v0"])
def env(request):
    return gymnasium.make(request.param, noise=0.15, test=True, render_mode="ansi")


@pytest.mark.filterwarnings("error")
def test_gymnasiums_own_checker_passes(env):
    check_env(env.unwrapped)


def test_a_seeds_episodes_differ_and_come_again(env):
    def goals():
        return [(env.reset(seed=None if n else 3), env.render())[1] for n in range(5)]

    assert goals() == goals()
    assert len(set(goals())) > 2


def test_a_forbidden_action_is_replaced_by_the_first_allowed_one():
    env = gymnasium.make("dialrl/PyDial-v0", noise=0.15, test=True, render_mode="ansi")
    bye = env.unwrapped.action_names.index("bye")
    _, info = env.reset(seed=0)
    assert not info["action_mask"][bye]
    assert (info["action_mask"] == env.unwrapped.action_masks()).all()

    _, reward, terminated, _, info = env.step(bye)

    assert (reward, terminated, info["forbidden"]) == (-1, False, True)
    assert env.render().startswith("system  request(area)")


def test_an_outside_agent_gets_the_score_that_the_evaluator_gives_it(env):
    class Favourite(Policy):
        """The allowed action with the highest of some fixed priorities."""

        priorities: np.ndarray

        def choose(self, memory, seen, key):
            return (self.priorities * seen.legal).argmax().astype(np.int32), None, None

    priorities = np.arange(1, env.action_space.n + 1)
    outcome = evaluate(env.unwrapped.simulator, Favourite(priorities), 40, seed=5)

    scores = score(env, lambda _, mask: int((priorities * mask).argmax()), 40, seed=5)

    assert scores == pytest.approx({name: getattr(outcome, name).mean() for name in scores})


@pytest.mark.parametrize("settings", [{"view": "pixels"}, {"noise": 2}, {"algo": "dqn"}])
def test_a_mistake_in_a_setting_is_named(settings):
    with pytest.raises(api.UserError, match=next(iter(settings))):
        gymnasium.make("dialrl/TCBot-v0", **settings)
