import jax
import numpy as np
import pytest

from dialrl.agents.gpsarsa import predict
from dialrl.backend.draws import seed_key
from dialrl.core import View
from tests.agents.examples import ACTIONS, SPEC, STEPS, dialogues, make

FEATURES = 120  # wide enough for the narrow and the full product to differ
WIDE = SPEC._replace(views=(View("sorted_belief", (FEATURES,)),))

learn = jax.jit(lambda agent, learner, fresh: agent.learn(learner, fresh, 0, seed_key(0))[0])
predict_all = jax.jit(jax.vmap(predict, (None, 0)))


@pytest.mark.parametrize("used", [30, 100, FEATURES])
def test_posterior_equals_kernel_regression_written_out(used):
    random = np.random.default_rng(used)
    agent = make("gpsarsa", WIDE, sigma=5.0, discount=1.0, target="dialogue")
    posterior = jax.jit(agent.init)(seed_key(0))
    ever_met = random.permutation(FEATURES) < used
    points, actions, targets = [], [], []
    for seed in range(150):
        shape = (1, STEPS, FEATURES)
        beliefs = random.random(shape) * (random.random(shape) < 0.05 + seed / 300) * ever_met
        fresh = dialogues([1 + seed % STEPS], seed)._replace(extras=None)
        padded = np.where(fresh.mask[..., None], beliefs, np.nan)
        posterior = learn(agent, posterior, fresh._replace(views={"sorted_belief": padded}))
        points += list(beliefs[fresh.mask])
        actions += list(fresh.action[fresh.mask])
        targets += [fresh.reward.sum()] * fresh.mask.sum()

    queries = random.random((5, FEATURES))
    mean, variance = map(np.asarray, predict_all(posterior, queries))
    assert posterior["met"] == used
    for action in range(ACTIONS):
        x, y = (np.array(part)[np.equal(actions, action)] for part in (points, targets))
        gain = np.linalg.solve(x @ x.T + 25 * np.eye(len(x)), x @ queries.T).T
        np.testing.assert_allclose(mean[:, action], gain @ y, atol=1e-3)
        expected = np.diag(queries @ queries.T - gain @ x @ queries.T)
        np.testing.assert_allclose(variance[:, action], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("target", "discount", "expected"),
    [
        ("dialogue", 1.0, [17, 17, 17]),
        ("to_go", 1.0, [17, 18, 19]),
        ("to_go", 0.5, [3.25, 8.5, 19]),
    ],
)
def test_targets(target, discount, expected):
    fresh = dialogues([3])._replace(reward=np.pad([[-1.0, -1.0, 19.0]], [(0, 0), (0, STEPS - 3)]))
    agent = make("gpsarsa", target=target, discount=discount)
    assert jax.jit(agent.targets)(fresh)[0, :3].tolist() == expected
