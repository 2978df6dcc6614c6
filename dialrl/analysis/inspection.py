"""The figures and tables of `dialrl inspect`, from test dialogues played with checkpoints."""

from typing import NamedTuple

from dialrl.analysis import probe_plots, probes
from dialrl.analysis.figures import figure_files, house_style
from dialrl.analysis.tables import csv_text
from dialrl.runs.policies import LoadedPolicy
from dialrl.training.evaluate import transcribe_tests
from dialrl.training.rollout import Transcripts

_SLOTS = "current_slots"


class Inspection(NamedTuple):
    files: dict[str, bytes]
    lines: list[str]


def inspect(stages: list[LoadedPolicy], dialogues: int, seed: int) -> Inspection:
    """`stages` holds one policy at points of its training. Hidden states are those of the last."""
    final, shares = stages[-1], {}
    for stage in stages:
        played = transcribe_tests(stage.simulator, stage.policy, dialogues, seed, (_SLOTS,))
        shares[stage.dialogues] = probes.action_shares(played.dialogues)
    names, last = final.simulator.spec.action_names, shares[final.dialogues]
    commonest = (f"{names[at]} {last[at]:.0%}" for at in (-last).argsort()[:5] if last[at])
    rows = [{"dialogues": at, **dict(zip(names, row, strict=True))} for at, row in shares.items()]
    found = Inspection(
        {"actions.csv": csv_text(rows).encode()},
        [
            f"Success {played.outcome.success.mean():.3f} in {dialogues} test dialogues.",
            f"Commonest actions: {', '.join(commonest)}.",
        ],
    )
    with house_style():
        found.files.update(
            figure_files("actions", probe_plots.actions_through_training(shares, names))
        )
        if played.memory is None:
            algo = final.config["algo"]["name"]
            found.lines.append(
                f"algo={algo} has no hidden state, so only its actions are drawn."
                " Of the algorithms, drqn and hybrid have one."
            )
        else:
            _add_hidden_states(found, final, played, seed)
    return found


def _add_hidden_states(
    found: Inspection, final: LoadedPolicy, played: Transcripts, seed: int
) -> None:
    view = final.simulator.spec.view(_SLOTS)
    states = probes.hidden_states(played, view)
    found.files.update(figure_files("tsne", probe_plots.embedding(*probes.embed(states, seed))))

    slots = [block.name for block in view.blocks]
    probed = probes.probe_slots(states, slots, seed)
    if probed:
        found.files.update(figure_files("importances", probe_plots.importances(probed)))
        rows = [
            {"slot": slot, "accuracy": accuracy, "majority": majority}
            | {f"unit{unit}": importance for unit, importance in enumerate(importances)}
            for slot, importances, accuracy, majority in probed
        ]
        found.files["importances.csv"] = csv_text(rows).encode()
        found.lines.append(
            "Telling from the hidden state that a slot is filled, held-out accuracy:"
        )
        width = max(len(probe.slot) for probe in probed)
        found.lines.extend(
            f"  {slot:<{width}}  forest {accuracy:.3f}  majority {majority:.3f}"
            for slot, _, accuracy, majority in probed
        )
    if constant := [slot for slot in slots if all(slot != probe.slot for probe in probed)]:
        found.lines.append(f"Always or never filled, so without a forest: {', '.join(constant)}.")
