import pytest

from dialrl.config.limits import checked
from dialrl.errors import UserError


def check(limit, value):
    section = {"size": 10, "key": value, "limits": {"size": "int [1, inf)", "key": limit}}
    return checked(section, "algo.")["key"]


@pytest.mark.parametrize(
    ("limit", "value", "expected"),
    [
        ("float (0, 1]", 1, 1.0),
        ("int [1, size]", 10, 10),
        ("int [1, inf)", 1e4, 10000),
        ("floats [0, 1]", [0, 0.3], [0.0, 0.3]),
        ("one of a, b or null", None, None),
        ("one of 0, 1", 1, 1),
    ],
)
def test_a_value_within_its_limit_comes_back_in_the_limits_type(limit, value, expected):
    assert repr(check(limit, value)) == repr(expected)


@pytest.mark.parametrize(
    ("limit", "value", "mend"),
    [
        ("float (0, 1]", 0, "above 0 and at most 1"),
        ("float [0, 1)", 1, "below 1"),
        ("float [0, inf)", float("nan"), "at least 0"),
        ("float [0, inf)", float("inf"), "at least 0"),
        ("float [0, 1]", True, "a number"),
        ("int [1, size]", 11, r"algo.size \(10\)"),
        ("int [1, inf)", 1.5, "whole number"),
        ("int [1, inf)", 2**31, "at most 2147483647"),
        ("int [1, inf)", None, "whole number"),
        ("ints [1, 9]", 3, "square brackets"),
        ("ints [1, 9]", [3, 10], "at most 9"),
        ("bool", 1, "true or false"),
        ("one of a, b", "c", "one of a, b"),
        ("path", "", "a path"),
    ],
)
def test_a_value_outside_its_limit_is_refused_by_name(limit, value, mend):
    with pytest.raises(UserError, match=f"algo.key=.*{mend}"):
        check(limit, value)


def test_a_key_without_a_limit_is_a_key_that_nothing_reads():
    with pytest.raises(UserError, match=r"Nothing reads the key rat. Did you mean rate"):
        checked({"rate": 1, "rat": 1, "limits": {"rate": "float [0, 1]"}})
