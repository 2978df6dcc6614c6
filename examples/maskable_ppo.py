"""Train sb3-contrib's MaskablePPO on the Gymnasium environment, and score it.

pip install 'dialrl[gym]' sb3-contrib
python examples/maskable_ppo.py
"""

import gymnasium
from sb3_contrib import MaskablePPO

from dialrl.gym import score

STEPS = 30_000
DIALOGUES = 500

agent = MaskablePPO("MlpPolicy", gymnasium.make("dialrl/PyDial-v0"), n_steps=512, seed=0)
test = gymnasium.make("dialrl/PyDial-v0")


def choose(observation, mask):
    return int(agent.predict(observation, action_masks=mask, deterministic=True)[0])


print("before", score(test, choose, DIALOGUES))
agent.learn(STEPS)
print("after ", score(test, choose, DIALOGUES))
