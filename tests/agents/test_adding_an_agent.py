"""The docs' example of a new agent, taken from the page itself."""

import re
import sys
from pathlib import Path
from types import ModuleType

from dialrl.agents.registry import AGENTS, build_agent
from dialrl.config.compose import compose
from tests.agents import probes
from tests.agents.test_contract import mean_reward, train

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "algorithms" / "README.md"


def test_a_file_a_config_and_a_registration_make_an_agent_that_learns(tmp_path, monkeypatch):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    module = ModuleType("dialrl.agents.reinforce")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(blocks["python"], vars(module))
    (tmp_path / "algo").mkdir()
    (tmp_path / "algo" / "reinforce.yaml").write_text(blocks["yaml"])
    monkeypatch.setitem(AGENTS, "reinforce", "reinforce:Reinforce")

    config = compose("train", {"algo": "reinforce"}, str(tmp_path))
    agent, probe = build_agent(config["algo"], probes.SPEC), probes.bandit()
    assert mean_reward(agent, train(agent, probe), probe) == 20
