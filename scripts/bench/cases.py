"""What is timed. The cases of a group share one folder and one cache, which starts empty."""

import re
from pathlib import Path
from typing import NamedTuple

HOTELS = Path(__file__).parents[2] / "examples" / "hotels.csv"
BOTH, COLD, WARM = ("cold", "warm"), ("cold",), ("warm",)


class Case(NamedTuple):
    command: str  # OUT stands for a new folder
    caches: tuple[str, ...] = BOTH  # one run for each; `cold` has its programs yet to compile
    original: str = ""  # a key of originals.json
    note: str = ""  # {wall} is the time on the clock, and {said} the last line printed
    out: str = ""  # the name under which later cases find OUT
    before: tuple[str, ...] = ()  # modules and their words, which are run first and not timed
    module: str = "dialrl"
    status: int = 0
    compared: bool = True  # False for what the first release could not do
    title: str = ""

    @property
    def shown(self) -> str:
        command = re.sub(r" (out=|--out )OUT\S*", "", self.command).replace("'", "")
        return self.title or f"`{command.replace(str(HOTELS), HOTELS.name)}`"


def decisions(sim: str, turns: float) -> float:
    """TC-Bot counts both sides' utterances as turns."""
    return turns / 2 if sim == "tcbot" else turns


def _train(algo: str, more: str = "", **options) -> Case:
    return Case(f"train algo={algo} {more or 'domain=CamRestaurants'} out=OUT", **options)


def _eval(task: str, dialogues: int, original: str, **options) -> list[Case]:
    return [
        Case(f"eval {task} dialogues=1000 out=OUT", **options),
        Case(f"eval {task} dialogues={dialogues} out=OUT", WARM, original, **options),
    ]


def _use(run: str) -> list[Case]:
    turns = {"module": "scripts.bench.api_turns", "title": f"Turns through the API, on {run}"}
    return [Case(f"chat checkpoint={run}"), Case(run, WARM, note="{said}", compared=False, **turns)]


def _input(name: str) -> tuple[str]:
    return (f"scripts.bench.inputs {name}",)


def _call(name: str, title: str, **options) -> Case:
    module = "scripts.bench.calls"
    return Case(name, WARM, note="{said}", module=module, title=title, **options)


def _compiled(command: str) -> tuple[str]:
    """A short run that compiles what the command needs."""
    return (f"dialrl {command} train.dialogues=200 out=OUT",)


_CAMBRIDGE, _MOVIES = "domain=CamRestaurants", "sim=tcbot domain=TCBotMovies"
_COLLECT = f"collect algo=handcrafted {_CAMBRIDGE} noise=0.15"
_IMPORT = f"train {_CAMBRIDGE} demos.use=replay train.dialogues=0 out=OUT"
# With the 13 refills of the replay that the original's run made. It plays no separate tests.
_HUNDRED_EPOCHS = "train.dialogues=11300 train.test_every=1000 train.test_dialogues=100"
_ON_THE_CLOCK = "{wall:.1f} s on the clock"
_FIFTY_RATES = "noise=range(0,0.5,0.01)"

_PPO = "train --config-dir my_project/conf algo=my_ppo noise=0.15"

HEADLINE = {
    "first": [
        _train("tracer", "noise=0.15", note=_ON_THE_CLOCK),
        _train("dqn", "noise=0.15", caches=COLD, note="after tracer"),
        _call("train", "`api.train`, as the first row", before=("scripts.bench.calls train",)),
    ],
    "own_agent": [
        Case(
            f"{_PPO} out=OUT",
            COLD,
            before=(*_input("my_project"), *_compiled(_PPO), *_input("my_project/my_agents.py")),
            compared=False,
            title="The example's PPO, after an edit to its loss",
        ),
    ],
    "edited_table": [
        _train(
            "slotq",
            "noise=0.15 domain=edited.csv",
            caches=COLD,
            before=(*_input("edited.csv"), *_compiled(f"train algo=slotq 'domain={HOTELS}'")),
            note="after a run on hotels.csv",
        ),
    ],
    "tcbot_recipe": [
        _train(
            "dqn",
            f"{_MOVIES} {_HUNDRED_EPOCHS}",
            caches=WARM,
            original="tcbot_dqn",
            before=_compiled(f"train algo=dqn {_MOVIES}"),
        )
    ],
    "warm_hybrid": [
        _train("hybrid", _MOVIES, caches=WARM, before=_compiled(f"train algo=hybrid {_MOVIES}"))
    ],
    "python": [
        _call("environments", "Gymnasium, on env3 SFRestaurants"),
        _call("functions", "A function as the policy, on the same", compared=False),
    ],
    "planning": [
        Case(
            "train -m noise=range(0,0.5,0.005) seed=range(10) --cfg job",
            COLD,
            note="1000 jobs, planned and printed",
            compared=False,  # the first release takes 100 s
        )
    ],
}

GROUPS = {
    **HEADLINE,
    "help": [
        Case("--help", COLD),
        Case("train --help", COLD),
        Case("train algo=tracr", COLD, status=1, note="a mistake"),
    ],
    "tracer": [
        _train("tracer", original="tracer", out="tracer"),
        _train("tracer", f"{_CAMBRIDGE} noise=0.37 seed=9", caches=WARM),
        _train("tracer", f"{_CAMBRIDGE} train.dialogues=400", caches=WARM),
        _train("tracer", f"{_CAMBRIDGE} train.dialogues=40000", caches=WARM),
        _train("tracer", f"{_CAMBRIDGE} seeds=10", caches=WARM, note=_ON_THE_CLOCK),
        Case("eval checkpoint=tracer out=OUT", WARM),
        Case("eval checkpoint=tracer dialogues=100000 out=OUT", WARM),
    ],
    **{algo: [_train(algo, original=algo)] for algo in ("enacer", "a2c_er", "dqn", "gpsarsa")},
    **{algo: [_train(algo)] for algo in ("a2c", "ddqn", "acer")},
    "larger_domains": [
        _train("tracer", "sim=env6 domain=SFRestaurants"),
        _train("dqn", "sim=env4 domain=Laptops11"),
    ],
    "slotq": [
        _train("slotq", f"sim=env3 {_CAMBRIDGE}"),
        _train("slotq", "sim=env3 domain=Laptops11"),
    ],
    **{
        f"eval_{domain}": _eval(f"algo=handcrafted sim=env3 domain={domain}", 400_000, domain)
        for domain in ("CamRestaurants", "SFRestaurants", "Laptops11")
    },
    "eval_tcbot": [
        *_eval(f"algo=handcrafted {_MOVIES}", 1_000_000, "tcbot_rule"),
        *_eval(f"algo=random {_MOVIES}", 400_000, "tcbot_random"),
    ],
    "eval_multiwoz": [
        *_eval("algo=handcrafted sim=multiwoz", 400_000, "multiwoz_rule", compared=False),
        _call(
            "multiwoz",
            "MultiWOZ with its observations",
            before=("scripts.bench.calls multiwoz",),
            compared=False,
        ),
    ],
    "convlab_ppo": [
        _train(
            "ppo",
            "sim=multiwoz setting=published demos=multiwoz demos.use=pretrain train.dialogues=0",
            caches=COLD,
            out="supervised",
            compared=False,
        ),
        Case(
            "train init=supervised demos=none train.dialogues=10000 train.test_every=10000"
            " train.test_dialogues=100 out=OUT",
            original="multiwoz_ppo",
            compared=False,
            title="From there, 10,000 dialogues of `ppo` at ConvLab-3's settings",
        ),
    ],
    "ppo_multiwoz": [_train("ppo", "sim=multiwoz", caches=COLD, compared=False)],
    "drqn": [_train("drqn", _MOVIES)],
    "hybrid": [_train("hybrid", _MOVIES, out="hybrid"), Case("inspect checkpoint=hybrid out=OUT")],
    "demonstrations": [
        Case(f"{_COLLECT} dialogues=720 out=OUT.jsonl", out="720"),
        Case(f"{_COLLECT} dialogues=7200 out=OUT.jsonl", WARM, out="7200"),
        Case(f"{_IMPORT} demos=dstc2", note="the import of 720 calls; warm, it is cached"),
        Case(f"{_IMPORT} demos=file demos.path=720.jsonl", WARM, note="a new corpus"),
        Case(f"{_IMPORT} demos=file demos.path=7200.jsonl", WARM, note="ten times as many"),
        _train("tracer", "demos=dstc2"),
    ],
    "small_table": [
        Case(f"domain '{HOTELS}'"),
        _train("slotq", f"noise=0.15 'domain={HOTELS}'", out="hotels"),
        *_use("hotels"),
    ],
    "large_table": [
        Case(
            "domain products.csv",
            COLD,
            before=_input("products.csv"),
            note="50,000 rows, 30 columns",
        ),
        _train("slotq", "noise=0.15 domain=products.csv", caches=COLD, out="products"),
        *_use("products"),
    ],
    "failures": [
        Case(
            "eval algo=handcrafted sim=env6 domain=Laptops11 show_failures=5 out=OUT",
            compared=False,
        )
    ],
    "report": [
        Case(
            "report runs200 --out OUT",
            before=_input("runs200"),
            note="200 runs of 5 seeds",
            compared=False,
        )
    ],
    "serve": [
        Case(
            "",
            COLD,
            note="{said}",
            module="scripts.bench.serve_load",
            compared=False,
            title="`serve` to 100 users",
        )
    ],
    "sweep": [
        Case("train -m algo=a2c noise=range(0,0.5,0.1) train.dialogues=200 out=OUT", note="5 jobs"),
        Case(f"train -m algo=a2c {_FIFTY_RATES} train.dialogues=200 out=OUT", WARM, note="50 jobs"),
    ],
    "figure": [Case("train +experiment=su_fig2 out=OUT", COLD, note=_ON_THE_CLOCK)],
}
