import os

import pytest

from dialrl.errors import UserError
from dialrl.text import parse_yaml, read_yaml, suggestion

BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


def test_the_closest_choice_is_suggested_in_its_own_spelling():
    assert suggestion("camrestaurant", ["CamRestaurants"]) == " Did you mean CamRestaurants?"
    assert suggestion("discont", ["noise", "algo.discount"]) == " Did you mean algo.discount?"
    assert suggestion("algo.zeta", ["algo.replay"]) == ""
    assert suggestion("zebra", ["noise", "algo.discount"]) == ""


def test_yaml_keeps_its_aliases_and_can_stay_text():
    content = "a: &x [no, 007]\nb: *x\nc: {a: a}"
    assert parse_yaml(content, "f") == {"a": [False, 7], "b": [False, 7], "c": {"a": "a"}}
    assert parse_yaml(content, "f", as_text=True)["b"] == ["no", "007"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(BOMB, "too many values", id="bomb"),
        pytest.param("[" * 500_000, "nest", id="deep"),
        pytest.param("#" * 2_000_000, "too large", id="huge"),
        pytest.param("a: " + "1:" * 400_000 + "1", "characters", id="base 60"),
        ("&a [*a]", "contains itself"),
        ("[" * 40 + "]" * 40, "nested over"),
        ("a: 1\nb: [2]\na: 3", "sets a twice"),
        ("a: !!python/object/apply:os.getcwd []", "constructor"),
        ("a: !!bool maybe", "not valid YAML"),
        ("a: !!timestamp soon", "not valid YAML"),
        (b"a: \xff", "not valid YAML"),
        ("a: \udcff", "not valid YAML"),
    ],
)
def test_unsafe_yaml_is_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        parse_yaml(content, "f")


def test_a_pipe_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.yaml")
    with pytest.raises(UserError, match="not a plain file"):
        read_yaml(tmp_path / "pipe.yaml")
