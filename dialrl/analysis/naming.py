"""Naming each result by the settings that set it apart from the others."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from dialrl.analysis.results import Result, Settings, pool
from dialrl.runs.records import RunRecord

T = TypeVar("T")

_NO_DOMAIN = "none"  # the name of the domain of a simulator that has none
_METHOD = ("algo", "demos", "demos.use")
_BARE = ("algo", "domain", "sim")  # their values speak for themselves
# These are named only where nothing else tells two results apart, in this order.
_LAST_RESORTS = ("kind", "test_dialogues", "train.test_every", "checkpoint", "dialrl", "run")
_DIGESTS = ("init", "code.", "sim.code.", "domain.hash", "demos.digest", "dialrl", "logs")


def group(runs: list[RunRecord]) -> list[Result]:
    """Pooled and named, by task and then by method."""
    results = pool(runs)
    _name_tasks(results)
    _name_methods(results)
    order = {name: at for at, name in enumerate(dict.fromkeys(each.method for each in results))}
    return sorted(results, key=lambda each: (each.environment, each.noise, order[each.method]))


def shared(results: list[Result]) -> Settings:
    """The main settings that all results have in common."""
    settings = [
        {key: each.method_settings[key] for key in _METHOD if key in each.method_settings}
        | {key: each.task_settings[key] for key in ("domain", "noise")}
        | {"sim": each.summary["sim"]}
        for each in results
    ]
    differing = _differing(settings)
    return {key: value for key, value in settings[0].items() if key not in differing}


def split(items: Iterable[T], by: Callable[[T], Hashable]) -> list[list[T]]:
    parts = defaultdict(list)
    for item in items:
        parts[by(item)].append(item)
    return list(parts.values())


def _name_tasks(results: list[Result]) -> None:
    """A task always names what was changed from its preset, so that none passes for a benchmark."""
    rates_differ = len({each.task_settings["noise"] for each in results}) > 1
    for alike in split(results, lambda each: _values(each.task_settings, ("domain", "sim"))):
        apart = _differing([each.task_settings for each in alike])
        task = alike[0].summary["test_task"]
        if rates_differ and task["preset"] == task["settings"].get("simulator"):
            apart.add("noise")  # a simulator's own preset leaves the error rate open
        for same in split(alike, lambda each: frozenset(each.task_settings.items())):
            settings = same[0].task_settings
            changed = {
                key if key == "noise" else f"sim.{key}"
                for each in same
                for key in each.summary["test_task"]["changed"] or ()
            }
            own = sorted(k for k in settings if k in apart or ".".join(k.split(".")[:2]) in changed)
            keys = ["domain"] * (settings["domain"] != _NO_DOMAIN)
            keys += ["sim", *(key for key in own if key != "noise")]
            for result in same:
                result.environment = _phrase(settings, keys)
                result.task = _phrase(settings, keys + own)


def _name_methods(results: list[Result]) -> None:
    """A key is named if it differs on one task, and then on all, so that a method has one name.

    Keys that differ only between tasks follow from the simulator, as its defaults do.
    """
    named = _differing([each.method_settings for each in results]) & set(_METHOD) | {"algo"}
    for alike in split(results, lambda each: _values(each.method_settings, _METHOD)):
        keys = {"chosen"}.union(
            *(
                _differing([each.method_settings for each in rivals])
                for rivals in split(alike, lambda each: each.environment)
            )
        ) - {*_LAST_RESORTS}
        keys |= {"init", "logs"}
        transfer = _transfer_keys(alike)
        for result in alike:
            settings = result.method_settings
            parts = [_phrase(settings, [*(k for k in _METHOD if k in named), *sorted(keys)])]
            if transfer and _may_transfer(result):
                parts.append(f"trained on {_phrase(result.trained_on, transfer)}")
            result.method = ", ".join(parts)
    for clashing in split(results, lambda each: (each.method, each.task)):
        _tell_apart(clashing)


def _may_transfer(result: Result) -> bool:
    """A checkpoint is one method on every task, also on the one that it was trained on."""
    is_checkpoint = result.summary["kind"] == "eval"
    return bool(result.trained_on) and (is_checkpoint or result.trained_on != result.task_settings)


def _transfer_keys(results: list[Result]) -> list[str]:
    """The keys in which some result's training differed from its test."""
    keys: set[str] = set()
    for result in filter(_may_transfer, results):
        apart = _differing([result.trained_on, result.task_settings])
        if "domain" in apart:
            apart -= {"domain.hash"}
        if "sim" in apart:  # the preset's name says the rest, but for what was changed in it
            changed = result.summary["train_task"]["changed"] or ()
            apart &= {"domain", "domain.hash", "sim"}
            apart |= {key if key == "noise" else f"sim.{key}" for key in changed}
        keys |= apart
    return sorted(keys, key=lambda key: (key not in _BARE, key))


def _tell_apart(results: list[Result]) -> None:
    for key in _LAST_RESORTS:
        for clashing in split(results, lambda each: each.method):
            if key == "run":
                folders = [str(each.runs[0].folder.absolute()) for each in clashing]
                settings = [{key: folder} for folder in folders]
            else:
                settings = [each.method_settings for each in clashing]
            if key not in _differing(settings):
                continue
            for result, own in zip(clashing, _with_short_paths(settings, key), strict=True):
                if key == "kind":
                    result.method += " (eval)" * (own[key] == "eval")
                elif key in own:
                    result.method += f", {_phrase(own, [key])}"
    for clashing in split(results, lambda each: each.method):  # they differ only in training
        keys = sorted(_differing([each.trained_on for each in clashing]))
        for result in clashing if keys else ():
            result.method += f", trained on {_phrase(result.trained_on, keys)}"


def _with_short_paths(settings: list[Settings], key: str) -> list[Settings]:
    """Without the folders that all the paths under this key have in common."""
    paths = [each[key] for each in settings if os.path.isabs(each.get(key, ""))]
    common = os.path.commonpath(list(map(os.path.dirname, paths))) if paths else ""
    return [
        each | {key: os.path.relpath(each[key], common)} if each.get(key) in paths else each
        for each in settings
    ]


def _values(settings: Settings, keys: Iterable[str]) -> tuple[str | None, ...]:
    return tuple(map(settings.get, keys))


def _differing(settings: list[Settings]) -> set[str]:
    keys = {key for each in settings for key in each}
    return {key for key in keys if len({each.get(key) for each in settings}) > 1}


def _phrase(settings: Settings, keys: Iterable[str]) -> str:
    def word(key: str, value: str) -> str:
        if key.startswith(_DIGESTS) and not (value.startswith("unknown") or "logs." in key):
            value = "+".join(digest[:6] for digest in value.split("+")[:2])
        return value if key in _BARE else f"{key}={value}"

    return ", ".join(word(key, settings[key]) for key in dict.fromkeys(keys) if key in settings)
