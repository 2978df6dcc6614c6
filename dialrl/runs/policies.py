"""A policy on a simulator, ready to play: from a checkpoint, or the handcrafted or random one.

JAX is imported only once the files have been read, so that a mistake in one is reported quickly.
"""

import math
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from dialrl import registry
from dialrl.backend.runtime import configure_jax
from dialrl.errors import UserError
from dialrl.runs import checkpoints, summaries
from dialrl.runs.checkpoints import Checkpoint
from dialrl.runs.records import Config, Row

if TYPE_CHECKING:
    from jaxtyping import PyTree

    from dialrl.core import Agent, Domain, Outcome, Simulator
    from dialrl.training.policies import Policy

_TAKEN_NAMES = {*summaries.SHAPE, *summaries.WHERE_PRESENT, "format", "seed", "over", "level"}


class LoadedPolicy(NamedTuple):
    """A policy, and the simulator that it is to play on."""

    config: Config  # that of its training, if it was trained
    simulator: "Simulator"
    policy: "Policy"
    seed: int = 0
    dialogues: int = 0  # how many it was trained on
    checkpoint: Checkpoint | None = None

    def test(self, dialogues: int, seed: int) -> tuple[Row, dict[str, int]]:
        """Its scores on a seed's test dialogues, and how many failed for each cause."""
        from dialrl.training.evaluate import evaluate

        outcome = evaluate(self.simulator, self.policy, dialogues, seed)
        return scores_of(outcome), failures_of(outcome, self.simulator)


def measures_of(outcome: "Outcome") -> dict[str, Any]:
    """Each measure's values without NaN, which marks a dialogue that it does not apply to."""
    known = {name: values[values == values] for name, values in (outcome.measures or {}).items()}
    return {name: known[name] for name in sorted(known) if len(known[name])}


def scores_of(outcome: "Outcome") -> Row:
    """The mean of each score and measure, and but for success its standard deviation.

    A measure that only some dialogues have is over those, and `NAME_n` counts them.
    """
    measures = measures_of(outcome)
    for name in measures:
        plain_word = name.isidentifier() and name.isascii() and not name.endswith("_sd")
        if not plain_word or name in _TAKEN_NAMES | summaries.IDENTITY.keys():
            raise UserError(f"The simulator's measure {name!r} cannot name a column. Rename it.")
    scores: dict[str, Any] = {"success": outcome.success.mean(dtype=float)}
    for name, values in {"reward": outcome.reward, "turns": outcome.turns, **measures}.items():
        if len(values) < len(outcome.success):
            scores[f"{name}_n"] = len(values)
        scores |= {name: values.mean(dtype=float), f"{name}_sd": values.std(dtype=float)}
        if not math.isfinite(scores[name]):
            raise UserError(f"The simulator gave a {name} that is not finite. Mend its `outcome`.")
    return {name: round(float(value), 6) for name, value in scores.items()}


def failures_of(outcome: "Outcome", simulator: "Simulator") -> dict[str, int]:
    failed = outcome.failure[~outcome.success.astype(bool)]
    counts = {cause: int((failed == code).sum()) for code, cause in enumerate(simulator.failures)}
    if sum(counts.values()) < len(failed):
        raise UserError(
            f"{type(simulator).__name__}.outcome gave a failed dialogue a `failure` that is no "
            "index into `failures`. Mend one of them."
        )
    return counts


def load_policies(
    config: Config, *, whole_run: bool = False, domain: "Domain | None" = None
) -> list[LoadedPolicy]:
    """What a config that inherits from policy.yaml names: one policy, or one for each seed.

    With `whole_run`, a run is refused unless all its seeds are there and equally trained.
    `domain` replaces the config's.
    """
    if not config["checkpoint"]:
        return [load_fixed_policy(config, domain)]
    path = Path(config["checkpoint"])
    if whole_run:
        found = checkpoints.read_run_checkpoints(path)
    else:
        found = [checkpoints.read(file) for file in checkpoints.locate(path)]
    simulator = load_simulator(config, domain or domain_for(config, found[0]))
    return [_from_checkpoint(checkpoint, config, simulator) for checkpoint in found]


def load_fixed_policy(config: Config, domain: "Domain | None" = None) -> LoadedPolicy:
    """The handcrafted or random policy, on the config's domain unless one is given."""
    simulator = load_simulator(config, domain or domain_for(config, None))
    return LoadedPolicy(config, simulator, fixed_policy(config["algo"]), config["seed"])


def is_fixed(algo: Config) -> bool:
    return registry.agent_name(algo) in registry.FIXED_POLICIES


def fixed_policy(algo: Config) -> "Policy":
    return resolve_name(registry.target_of("algo", registry.agent_name(algo)))()


def load_simulator(config: Config, domain: "Domain") -> "Simulator":
    configure_jax()
    return registry.build_simulator(config["sim"], domain, config["noise"])


def domain_for(config: Config, checkpoint: Checkpoint | None) -> "Domain":
    """The domain that the config names, or else the one inside the checkpoint."""
    sim = config["sim"]
    if config["domain"] or not checkpoint:
        return registry.load_domain(sim, config["domain"])
    trained = checkpoint.config
    if any(trained["sim"].get(key) != file for key, file in registry.domain_files(sim).items()):
        return registry.load_domain(sim, trained["domain"])
    return stored_domain(sim, trained["sim"], checkpoint.domain)


def stored_domain(sim: Config, trained_sim: Config, stored: dict[str, Any]) -> "Domain":
    """A domain from a checkpoint or a resume file, either of which may hold anything."""
    source = registry.domain_source(sim["simulator"])
    try:
        domain = source.restore(stored)
        summaries.label_of(domain)  # its digest reads every part of it
    except Exception as error:
        if sim["simulator"] != trained_sim["simulator"]:
            raise _other_simulator(trained_sim, sim) from error
        if isinstance(error, UserError):
            raise
        raise UserError("The stored domain is damaged. Use another copy of the run.") from error
    return domain


def _other_simulator(trained_sim: Config, sim: Config) -> UserError:
    return UserError(
        f"The checkpoint was trained on sim={trained_sim['name']}, whose observations and actions "
        f"are not those of sim={sim['name']}."
    )


def _from_checkpoint(
    checkpoint: Checkpoint, config: Config, simulator: "Simulator"
) -> LoadedPolicy:
    from dialrl.training.policies import Learned

    if is_fixed(config["algo"]):
        policy = fixed_policy(config["algo"])
    else:
        agent = agent_for(checkpoint, config, simulator)
        policy = Learned(agent, fitted_weights(checkpoint, config, agent, simulator))
    return LoadedPolicy(
        checkpoint.config, simulator, policy, checkpoint.seed, checkpoint.dialogues, checkpoint
    )


def agent_for(checkpoint: Checkpoint | None, config: Config, simulator: "Simulator") -> "Agent":
    """On another simulator, a checkpoint's own settings fail only because its weights would."""
    try:
        return registry.build_agent(config["algo"], simulator.spec)
    except UserError as error:
        sim = config["sim"]
        if checkpoint is None or checkpoint.config["sim"]["simulator"] == sim["simulator"]:
            raise
        raise _other_simulator(checkpoint.config["sim"], sim) from error


def fitted_weights(
    checkpoint: Checkpoint, config: Config, agent: "Agent", simulator: "Simulator"
) -> "PyTree":
    """A checkpoint's weights, if the agent's views and actions mean what they did in training."""
    sim, trained_sim = config["sim"], checkpoint.config["sim"]
    same_simulator = sim["simulator"] == trained_sim["simulator"]
    then = now = registry.signature(agent, simulator)
    if checkpoint.signature is not None:
        then = checkpoint.signature
    elif not same_simulator:
        raise _other_simulator(trained_sim, sim)
    elif (domain := stored_domain(sim, trained_sim, checkpoint.domain)) != simulator.domain:
        then = registry.signature(agent, registry.build_simulator(sim, domain, config["noise"]))
    if differing := [part for part in now | then if then.get(part) != now.get(part)]:
        if not same_simulator:
            raise _other_simulator(trained_sim, sim)
        if checkpoint.domain == simulator.domain.to_plain():
            raise UserError(
                f"The checkpoint's weights have the wrong shape or meaning for this {differing[0]}."
                " Use the sim settings that it was trained with."
            )
        raise UserError(
            f"algo={config['algo']['name']} has weights for the slots and values of "
            f"{checkpoint.config['domain']} as it was in training, and those of "
            f"{simulator.domain.name} differ.\nTrain on that domain, or use an algo whose weights "
            "fit any domain."
        )
    return checkpoints.unpack_weights(checkpoint.weights, agent)
