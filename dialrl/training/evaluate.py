"""Testing a policy. A seed and a number decide a test dialogue's user, whoever plays it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Int, PyTree

from dialrl.backend.draws import seed_key
from dialrl.core import Outcome, Simulator
from dialrl.training.arena import Arena
from dialrl.training.lanes import WIDTH, Lanes, Order, Player, endless
from dialrl.training.policies import Learned, Policy
from dialrl.training.rollout import Transcripts, transcribe
from dialrl.training.streams import Keys, Stream, dialogue_keys

Numbers = Int[np.ndarray, "lanes"]  # of each lane's dialogue, or -1 where it has none


def evaluate(simulator: Simulator, policy: Policy, dialogues: int, seed: int) -> Outcome:
    """The outcome of each of a seed's first test dialogues, as NumPy arrays."""
    if isinstance(policy, Learned):
        return Arena(policy.agent, simulator).test(policy.weights, dialogues, seed)
    player = Player(Lanes(simulator, WIDTH, policy.views), policy)
    return play_tests(player.lanes, lambda numbers, done: player.decide(), dialogues, seed)


def play_tests(
    lanes: Lanes, decide: Callable[[Numbers, np.ndarray], object], dialogues: int, seed: int
) -> Outcome:
    """After every step, `decide(numbers, done)` gives the lanes their orders.

    A lane that falls free takes the next dialogue, so none waits for the longest. Every dialogue
    is played to its end from its own key, so short ones are not favoured.
    """
    keys = _test_keys(np.arange(max(dialogues, lanes.count)), seed)
    words, started = lanes.open(keys[: lanes.count]), min(dialogues, lanes.count)
    numbers = np.where(np.arange(lanes.count) < dialogues, np.arange(lanes.count), -1)
    kept, layout = lanes.layout.part("report")[1].part("outcome")  # a set of actions is far longer
    ends, finished = np.zeros((dialogues, layout.edges[-1]), np.int32), 0
    tick, deadlines = 0, np.full(lanes.count, limit := lanes.simulator.spec.max_steps)
    while True:
        decide(numbers, done := words[:, 0] != 0)
        if (~done & (deadlines <= tick)).any():
            raise endless(lanes.simulator)
        tick += 1
        if len(free := np.flatnonzero(done & (numbers >= 0))):
            ends[numbers[free]], finished = words[free, kept], finished + len(free)
            if finished == dialogues:
                return layout.unpack(ends)
            numbers[free], free = -1, free[: dialogues - started]
            numbers[free] = opened = np.arange(started, started := started + len(free))
            lanes.orders[free], lanes.keys[free] = Order.OPEN, keys[opened]
            deadlines[free] = tick + limit
        words = lanes.step()


def transcribe_tests(
    simulator: Simulator,
    policy: Policy,
    dialogues: int | Sequence[int],
    seed: int,
    views: tuple[str, ...] = (),
) -> Transcripts:
    """The first dialogues that `evaluate` scores, or those with these numbers, in full."""
    numbers = np.arange(dialogues) if isinstance(dialogues, int) else np.asarray(dialogues)
    return transcribe(simulator, policy, _test_keys(numbers, seed), views=views)


def openings(simulator: Simulator, dialogues: int, seed: int) -> Iterator[PyTree]:
    """The first states of the dialogues that `evaluate` scores, in batches of NumPy arrays."""
    lanes = Lanes(simulator, WIDTH)
    for first in range(0, dialogues, WIDTH):
        lanes.open(_test_keys(first + np.arange(WIDTH), seed))
        yield lanes.layout.unpack(lanes.rows()[: dialogues - first]).state


def _test_keys(numbers: Int[np.ndarray, "dialogues"], seed: int) -> Keys:
    return dialogue_keys(seed_key(seed), Stream.TESTS, numbers)
