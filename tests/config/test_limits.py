import pytest

from dialrl.config.limits import checked, parse_limit, unmet_condition
from dialrl.errors import UserError


def check(limit, value):
    limits = {"algo.key": limit, "algo.size": "int [1, inf)"}
    parsed = {key: parse_limit(key, text) for key, text in limits.items()}
    return checked({"algo.size": 10, "algo.key": value}, parsed)["algo.key"]


@pytest.mark.parametrize(
    ("limit", "value", "expected"),
    [
        ("float (0, 1]", 1, 1.0),
        ("int [1, size]", 10, 10),
        ("int [1, inf)", 1e4, 10000),
        ("floats [0, 1]", [0, 0.3], [0.0, 0.3]),
        ("one of a, b or null", None, None),
        ("one of 0, 1", 1, 1),
        ("int [1, 9] or range or null", [2, 5], [2, 5]),
        ("float [0, 1] or range; when acting; formerly 0; if size is not 1", 1, 1.0),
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
        ("ints [1, 4096]", [4096] * 100, "at most 16"),
        ("int [1, 9] or range", [5, 2], "low,high"),
        ("bool", 1, "true or false"),
        ("one of a, b", "c", "one of a, b"),
        ("path", "", "a path"),
    ],
)
def test_a_value_outside_its_limit_is_refused_by_name(limit, value, mend):
    with pytest.raises(UserError, match=f"algo.key.*{mend}"):
        check(limit, value)


@pytest.mark.parametrize("limit", ["float", "int [1, 2]; unless x", "bool; if x", "int [1, x]"])
def test_a_limit_that_cannot_be_read_is_named(limit):
    with pytest.raises(UserError, match=r"The limit of algo.key"):
        check(limit, 1)


@pytest.mark.parametrize(
    ("condition", "unmet"),
    [
        ("on is true and clip is not none", None),
        ("on is false or noise is 0", None),
        ("train.noise_range is null", None),
        ("start is not end", "algo.start is not algo.end"),
        ("on is true and clip is step or noise is not 0", "algo.on is true and algo.clip is step"),
    ],
)
def test_a_condition_reads_siblings_and_then_the_whole_config(condition, unmet):
    values = {"noise": 0.0, "algo.on": True, "algo.clip": "all", "algo.start": 0, "algo.end": 0.0}
    found = unmet_condition("algo.key", values, parse_limit("algo.key", f"bool; if {condition}"))
    assert (found and found.partition(" or ")[0]) == unmet
