"""Settings that cannot work are refused by name, before any folder is made."""

import pytest


@pytest.mark.parametrize(
    ("algo", "setting"),
    [
        ("tracer", "algo.ridge=0.1"),
        ("a2c", "algo.replay=100"),
        ("a2c_er", "algo.trust_bound=0.1"),
        ("gpsarsa", "algo.learning_rate=0.1"),
        ("dqn", "algo.entropy_weight=0.1"),
        ("tracer", "algo.minibatch=2000"),
        ("tracer", "algo.ratio_min=1.5"),
        ("acer", "algo.hidden=[]"),
        ("ddqn", "algo.replay=10"),
        ("enacer", "algo.minibatch=1"),
        ("enacer", "algo.replay=5000 algo.minibatch=5000"),
        ("gpsarsa", "algo.sigma=0"),
    ],
)
def test_a_foreign_key_or_an_impossible_value_is_refused(dialrl, tmp_path, algo, setting):
    finished = dialrl("train", f"algo={algo}", *setting.split(), f"out={tmp_path / 'run'}")

    assert finished.status != 0
    assert setting.split()[-1].partition("=")[0] in finished.err
    assert len(finished.err.splitlines()) <= 2
    assert not (tmp_path / "run").exists()
