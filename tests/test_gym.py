import numpy as np
import pytest

from dialrl import api

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env  # noqa: E402

from dialrl.gym import score  # noqa: E402

IDS = {"dialrl/PyDial-v0": "pydial", "dialrl/TCBot-v0": "tcbot"}


@pytest.fixture(scope="module", params=IDS)
def env(request):
    return gymnasium.make(request.param, noise=0.15, render_mode="ansi")


def last_allowed(_, mask):
    return int(np.flatnonzero(mask)[-2])


def episode(env, choose, **reset):
    observation, info = env.reset(**reset)
    steps = [(observation, 0.0, False, False, info)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(choose(steps[-1][0], steps[-1][4]["action_mask"])))
    return steps


@pytest.mark.filterwarnings("error")
def test_gymnasiums_own_checker_passes(env):
    check_env(env.unwrapped)


def test_a_seeds_episodes_differ_and_come_again(env):
    def openings():
        return [(env.reset(seed=None if n else 3), env.render())[1] for n in range(8)]

    assert openings() == openings()
    assert len(set(openings())) > 2


def test_the_goal_is_rendered_only_after_the_dialogue(env):
    env.reset(seed=0)
    assert "goal" not in env.render()
    episode(env, last_allowed, seed=0)
    assert "\ngoal    " in env.render()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_a_forbidden_action_is_replaced_by_the_first_allowed_one():
    env = gymnasium.make("dialrl/PyDial-v0", noise=0.15, test=True, render_mode="ansi")
    bye = env.unwrapped.action_names.index("bye")
    _, info = env.reset(seed=0)
    assert not info["action_mask"][bye]
    assert (info["action_mask"] == env.unwrapped.action_masks()).all()

    _, reward, terminated, _, info = env.step(bye)

    assert (reward, terminated, info["forbidden"]) == (-1, False, True)
    assert env.render().startswith("system  request(area)")
    assert score(env, lambda *_: bye, 3)["forbidden"] >= 3


@pytest.mark.parametrize("action", [1.7, 1.0, -1, 999, None, True, [0, 1], np.float32(2)])
def test_only_an_action_is_a_step(env, action):
    env.reset(seed=0)
    with pytest.raises(gymnasium.error.InvalidAction):
        env.unwrapped.step(action)


def test_the_turn_limit_truncates_and_a_goodbye_terminates():
    env = gymnasium.make("dialrl/TCBot-v0")
    steps = episode(env, lambda *_: "request_city", seed=0)
    assert (len(steps) - 1, *steps[-1][2:4]) == (
        env.unwrapped.simulator.spec.max_steps,
        False,
        True,
    )
    assert episode(env, lambda *_: "thanks", seed=0)[-1][2:4] == (True, False)


def test_score_plays_the_test_dialogues_whatever_the_environment(env):
    task = {"sim": IDS[env.spec.id], "noise": 0.15, "dialogues": 40, "seed": 5}
    expected = api.evaluate(task, policy=lambda seen: seen.legal[-2])

    scores = score(gymnasium.wrappers.ClipReward(env, 0, 1), last_allowed, 40, seed=5)

    assert scores.pop("forbidden") == scores.pop("unreadable") == 0
    assert scores == pytest.approx({name: expected[name] for name in scores})


def test_the_text_is_what_a_function_is_shown(env):
    shown = []
    task = {"sim": IDS[env.spec.id], "noise": 0.15}
    api.evaluate(
        task, dialogues=1, policy=lambda seen: (shown.append(seen.text), seen.legal[-2])[1]
    )
    words = gymnasium.make(env.spec.id, noise=0.15, test=True, view="text")
    assert [step[0] for step in episode(words, last_allowed, seed=0)][:-1] == shown
    env.reset(options={"test_dialogue": (0, 0)})
    assert env.unwrapped.text() == shown[0]


def test_a_vector_environment_plays_the_episodes_of_a_single_one(env):
    single = [episode(env, last_allowed, seed=None if n else 7) for n in range(12)]
    envs = gymnasium.make_vec(env.spec.id, num_envs=3, noise=0.15)
    seen, info = envs.reset(seed=7)
    playing = [iter(single.pop(0)[1:]) for _ in range(3)]
    while len(single) >= 3:
        assert (envs.action_masks() == info["action_mask"]).all()
        seen, *paid, info = envs.step([last_allowed(None, mask) for mask in info["action_mask"]])
        assert seen in envs.observation_space
        for lane in range(3):
            if (expected := next(playing[lane], None)) is None:
                playing[lane] = iter(single.pop(0))
                expected = next(playing[lane])
            np.testing.assert_allclose(seen[lane], expected[0], atol=1e-6)
            assert [each[lane] for each in paid] == list(expected[1:4])
            assert all(np.all(info[key][lane] == value) for key, value in expected[4].items())


@pytest.mark.filterwarnings("ignore:os.fork")
def test_environments_in_forked_processes_play_as_others_do():
    task, actions = {"id": "dialrl/TCBot-v0", "num_envs": 1, "noise": 0.15}, np.array([8])
    played = []
    for mode in ("sync", "async"):
        envs = gymnasium.make_vec(**task, vectorization_mode=mode)
        envs.reset(seed=1)
        played.append(envs.step(actions)[0])
        envs.close()
    np.testing.assert_array_equal(*played)


def test_a_users_simulator_is_an_environment():
    env = gymnasium.make("dialrl/Dialogue-v0", sim="cafe", config_dir="examples/my_project/conf")
    check_env(env.unwrapped)
    assert 0 <= episode(env, lambda _, mask: mask.argmax(), seed=0)[-1][4]["slots_right"] <= 1


@pytest.mark.parametrize("settings", [{"view": "pixels"}, {"noise": 2}, {"algo": "dqn"}])
def test_a_mistake_in_a_setting_is_named(settings):
    with pytest.raises(api.UserError, match=next(iter(settings))):
        gymnasium.make("dialrl/TCBot-v0", **settings)
