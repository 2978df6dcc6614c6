"""The agent, simulators and demonstrations that all the seeds of a run share."""

from typing import TYPE_CHECKING, Any, NamedTuple

from dialrl.agents.registry import FIXED_POLICIES, build_agent
from dialrl.core import Agent, Simulator
from dialrl.demos import settings
from dialrl.runs.records import Config
from dialrl.simulators.registry import build_simulator

if TYPE_CHECKING:
    from dialrl.demos.demonstrations import Demonstrations


class RunParts(NamedTuple):
    simulator: Simulator  # for tests
    training_simulator: Simulator
    agent: Agent | None  # None for the handcrafted and random policies
    course: "Demonstrations | None"

    @classmethod
    def build(cls, config: Config, domain: Any) -> "RunParts":
        simulator = build_simulator(config["sim"], domain, config["noise"])
        span = config["train"]["noise_range"]
        training_simulator = simulator.with_noise(*span) if span else simulator
        name = config["algo"]["name"]
        if name in FIXED_POLICIES:
            return cls(simulator, training_simulator, None, None)
        agent, course = build_agent(config["algo"], simulator.spec), None
        if demonstrations := settings.check(config["demos"], name, config["sim"]["family"]):
            from dialrl.demos.demonstrations import prepare

            course = prepare(demonstrations, agent, training_simulator)
        return cls(simulator, training_simulator, agent, course)

    @property
    def demos_digest(self) -> str | None:
        return self.course.digest if self.course else None

    @property
    def notes(self) -> list[str]:
        return list(self.course.lines) if self.course else []
