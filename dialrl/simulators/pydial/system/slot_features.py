"""The views `slots`, `dialogue`, `actions` and `progress`, which name no slot and no value.

Their entries mean the same in every domain, and lie between 0 and about 1. Stored weights depend
on their order and scale. No step costs more than one pass over the rows for each search slot.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from dialrl.core import View
from dialrl.simulators.arrays import Index
from dialrl.simulators.pydial import database as row_sets
from dialrl.simulators.pydial.acts import DONTCARE, EMPTY, USER_KINDS, is_real
from dialrl.simulators.pydial.database import WORD, Rows
from dialrl.simulators.pydial.system.evidence import Method
from dialrl.simulators.pydial.system.master_acts import ENOUGH_ACCEPTED, allowed
from dialrl.simulators.pydial.system.summary_actions import REQUEST, SLOT_ACTIONS
from dialrl.simulators.pydial.system.tracker import Tracker, TrackerRules

SETTLED = 0.93  # a belief that takes two clear hearings, or one without errors
SAMPLED_ROWS = 12  # of those that match, to judge how much a slot varies among them

# The entries of each view, in order, and how many numbers each takes.
SLOT_FEATURES = {
    "beliefs": 4,  # in the two leading values, in dontcare, and in nothing having been said
    "standing": 4,  # mentioned at all; accepted; accepted and real; accepted but doubtful
    "heard": 3,  # informed this turn; asked about this turn; asked about and not yet answered
    "asked": 6,  # how often requested, confirmed and selected; whether the last act did so
    "offer": 3,  # the last act stated it; the belief in the offered row's value, and against it
    "database": 8,  # see `_in_database`
    "risk": 3,  # belief against the next offer; belief short of acceptance; the least sure slot
}
DIALOGUE_FEATURES = {
    "user_act": len(USER_KINDS),
    "method": 9,  # the belief in four methods; the mode; whether alternatives are owed
    "requests": 4,
    "name": 3,  # the belief in a name; whether one leads; whether it is the one on offer
    "last_act": 8,
    "history": 6,
    "constraints": 7,
    "matches": 9,
    "real_values": 5,  # at least one, two, three, four accepted; how much was just informed
    "informing": 10,  # see `_about_informing`
    "progress": 4,  # the three counts of that view, and the chance that the offer still suits
}
ACTION_FEATURES = {"senseless": 1, "timely": 1, "already_known": 1}
PROGRESS_FEATURES = {"known": 1, "unanswered": 1, "repeats": 1}

_METHODS = np.array(
    [Method.BY_CONSTRAINTS, Method.BY_NAME, Method.FINISHED, Method.BY_ALTERNATIVES]
)


def slots(rules: TrackerRules, tracker: Tracker) -> Float[Array, "slots features"]:
    """A row for each search slot."""
    now, beliefs, history = tracker.now, tracker.search, tracker.history
    search = rules.ontology.search_slots
    top, second = now.leaders.beliefs
    dontcare, accepted = beliefs.mass[:, DONTCARE], now.accepted != EMPTY
    actions = np.arange(rules.actions.inform).reshape(search, len(SLOT_ACTIONS)).T
    times = history.taken[: actions.size].reshape(search, len(SLOT_ACTIONS)).T
    features = {
        "beliefs": [top, second, dontcare, beliefs.none],
        "standing": [top > 0, accepted, is_real(now.accepted), accepted * (1 - top)],
        "heard": [
            jnp.minimum(confidence[:search], 1)
            for confidence in (tracker.heard.informed, tracker.heard.requested, tracker.requested)
        ],
        "asked": [*_few(times), *(actions == history.last_act.action)],
        "offer": [history.last_act.mentions(search), *_about_last_offer(rules, tracker)],
        "database": _in_database(rules, tracker),
        "risk": [
            _against_next_offer(rules, tracker),
            jnp.where(accepted, 0, top),
            top == jnp.min(jnp.where(accepted, top, jnp.inf)),
        ],
    }
    return stacked(features, SLOT_FEATURES)


def dialogue(rules: TrackerRules, tracker: Tracker) -> Float[Array, "features"]:
    """What concerns no one slot."""
    now, history, actions = tracker.now, tracker.history, rules.actions
    act, name = history.last_act, rules.ontology.name
    is_info = np.arange(rules.ontology.slots) > name
    informs = (actions.inform, actions.by_name, actions.alternatives, actions.reqmore)
    top, accepted = now.leaders.beliefs[0], now.accepted != EMPTY
    matches, real_values = row_sets.count(now.rows), jnp.sum(is_real(now.accepted))
    against_offer = _about_last_offer(rules, tracker)[1]
    known, unanswered, repeats = progress(rules, tracker)
    features = {
        "user_act": [*tracker.heard.kinds],
        "method": [*tracker.method[_METHODS], *(now.mode == _METHODS), tracker.wants_alternatives],
        "requests": [
            jnp.max(tracker.requested * is_info),
            jnp.max(tracker.requested[:name]),
            jnp.any(tracker.asked & is_info),
            jnp.any(tracker.asked[:name]),
        ],
        "name": [
            now.name_belief,
            now.name != EMPTY,
            tracker.has_offered & (now.name == history.last_offered),
        ],
        "last_act": [
            (act.action != EMPTY) & (act.action < actions.inform),
            *(act.action == action for action in informs),
            act.is_offer,
            act.says_none,
            act.is_no_more,
        ],
        "history": [
            _few(history.taken.sum() / 5),
            _few(history.repeats),
            *(_few(history.taken[action]) for action in informs),
        ],
        "constraints": [
            _few(tracker.accepted_slots / 3),
            _few(real_values / 3),
            tracker.accepted_slots >= min(ENOUGH_ACCEPTED - 1, len(top)),
            tracker.accepted_slots >= min(ENOUGH_ACCEPTED, len(top)),
            (tracker.accepted_slots >= ENOUGH_ACCEPTED) | ~now.discriminable,
            jnp.min(jnp.where(is_real(now.accepted), top, 1)),
            jnp.max(jnp.where(accepted, 0, top)),
        ],
        "matches": [
            matches == 0,
            matches == 1,
            matches > 3,
            _many(matches),
            now.discriminable,
            tracker.has_offered,
            _offer_stands(tracker),
            (now.rows & ~history.offered_rows).any(),
            jnp.max(against_offer),
        ],
        "real_values": [
            *(real_values >= count for count in (1, 2, 3, 4)),
            jnp.minimum(tracker.heard.informed.sum() / 2, 1),
        ],
        "informing": _about_informing(rules, tracker),
        "progress": [
            known / ENOUGH_ACCEPTED,
            _offer_stands(tracker) * jnp.prod(1 - against_offer),
            jnp.minimum(unanswered / 3, 1),
            jnp.minimum(repeats / 5, 1),
        ],
    }
    return stacked(features, DIALOGUE_FEATURES)


def each_action(rules: TrackerRules, tracker: Tracker) -> Float[Array, "actions 3"]:
    """Whether each action would make no sense, whether it is timely, and how far its slot is known.

    With masks off, PyDial's user answers a choice between two values that nobody has mentioned
    more reliably than a plain question. Such an act is senseless, as are checking a settled value
    and anything but bye after a bye. On a table, so is passing over a clear question about a name.
    An inform is timely when PyDial's masks would allow it.
    """
    now, actions, offered = tracker.now, rules.actions, tracker.has_offered
    numbers = np.arange(actions.count)
    suitable = allowed(tracker, masks=jnp.bool_(True))
    known = jnp.repeat(now.leaders.beliefs[0], len(SLOT_ACTIONS))
    known = jnp.pad(known, (0, actions.count - actions.inform))
    is_needless_check = (numbers % len(SLOT_ACTIONS) != REQUEST) & (known > SETTLED)
    sensible = (
        (suitable & ~is_needless_check)
        | (numbers == actions.inform)
        | ((numbers == actions.by_name) & (offered | (now.name != EMPTY)))
        | ((numbers == actions.alternatives) & offered)
    )
    if rules.ontology.has_wishes:
        # Weights from PyDial's domains take an early name for a mishearing, as it always is there.
        heard = tracker.heard
        is_question = (heard.informed[rules.ontology.name] > 0.5) & (heard.requested > 0.5).any()
        is_owed = is_question & suitable[actions.by_name]
        sensible = jnp.where(is_owed, numbers == actions.by_name, sensible)
    sensible = jnp.where(suitable[actions.bye], numbers == actions.bye, sensible)
    timely = suitable & (numbers >= actions.inform) & (numbers <= actions.bye)
    features = {"senseless": [~sensible], "timely": [timely], "already_known": [known]}
    return stacked(features, ACTION_FEATURES)


def progress(rules: TrackerRules, tracker: Tracker) -> Float[Array, "3"]:
    """Counts whose changes say how well a turn went, before the dialogue's end does."""
    features = {
        "known": [jnp.minimum(tracker.now.leaders.beliefs[0].sum(), ENOUGH_ACCEPTED)],
        "unanswered": [tracker.requested.sum()],
        "repeats": [tracker.history.repeats],
    }
    return stacked(features, PROGRESS_FEATURES)


VIEWS: dict[str, Callable[[TrackerRules, Tracker], Float[Array, "..."]]] = {
    "slots": slots,
    "dialogue": dialogue,
    "actions": each_action,
    "progress": progress,
}


def layouts(rules: TrackerRules) -> tuple[View, ...]:
    return (
        view_of("slots", (rules.ontology.search_slots,), SLOT_FEATURES),
        view_of("dialogue", (), DIALOGUE_FEATURES),
        view_of("actions", (rules.actions.count,), ACTION_FEATURES),
        view_of("progress", (), PROGRESS_FEATURES),
    )


def view_of(name: str, rows: tuple[int, ...], sizes: dict[str, int]) -> View:
    row = View.of(name, sizes)
    return row._replace(shape=rows + row.shape)


def next_offer(tracker: Tracker) -> Index:
    """The row that inform would offer, if any matches and some real value is accepted."""
    rows = tracker.now.rows
    return row_sets.first(
        jnp.where(_offer_stands(tracker), rows & tracker.history.last_offered_rows, rows)
    )


def _about_informing(rules: TrackerRules, tracker: Tracker) -> list[Array]:
    """Which informs are timely, and what they would say."""
    now, history, actions = tracker.now, tracker.history, rules.actions
    act, stands, matches = history.last_act, _offer_stands(tracker), now.rows.any()
    searched = (act.action == actions.inform) | (act.action == actions.alternatives)
    would_repeat = searched & jnp.where(act.is_offer, stands, ~matches)
    return [
        *allowed(tracker, masks=jnp.bool_(True))[actions.inform : actions.bye],
        would_repeat,
        stands & ~would_repeat,
        matches & ~stands,
        jnp.prod(1 - _against_next_offer(rules, tracker)),
        (now.name != EMPTY) & (now.name != history.last_offered),
        tracker.has_offered * jnp.minimum(tracker.heard.requested.max(), 1),
        jnp.prod(jnp.where(now.accepted != EMPTY, now.leaders.beliefs[0], 1)),
    ]


def _offer_stands(tracker: Tracker) -> Bool[Array, ""]:
    return (tracker.now.rows & tracker.history.last_offered_rows).any()


def _about_last_offer(rules: TrackerRules, tracker: Tracker) -> list[Float[Array, "slots"]]:
    row = rules.database.first_rows[tracker.history.last_offered]
    return [tracker.has_offered * belief for belief in _for_and_against(rules, tracker, row)]


def _against_next_offer(rules: TrackerRules, tracker: Tracker) -> Float[Array, "slots"]:
    return tracker.now.rows.any() * _for_and_against(rules, tracker, next_offer(tracker))[1]


def _for_and_against(
    rules: TrackerRules, tracker: Tracker, row: Index
) -> list[Float[Array, "slots"]]:
    """The belief that the user wants a row's value, and that they want another."""
    beliefs, database = tracker.search, rules.database
    slots = np.arange(rules.ontology.search_slots)
    cells, listed = database.cells[row, : len(slots)], database.first_spare
    wanted = jnp.where(cells < listed, beliefs.mass[slots, cells % listed], 0)
    if database.spares is not None:  # a row can also meet a condition, or list a second item
        for values, belief in zip(*tracker.now.leaders, strict=True):
            wanted += belief * (is_real(values) & (values != cells) & database.meets(row, values))
    return [wanted, jnp.maximum(1 - beliefs.none - beliefs.mass[:, DONTCARE] - wanted, 0)]


def _in_database(rules: TrackerRules, tracker: Tracker) -> list[Array]:
    """How each slot divides the rows, and what would match if it had been misheard."""
    now, database = tracker.now, rules.database
    search = rules.ontology.search_slots
    all_rows = database.matching(jnp.full(search, EMPTY))
    others_allow = _without_each(database.having(now.accepted)) & all_rows
    with_top, with_second = map(database.having, now.leaders.values)
    has_top, has_second = now.leaders.beliefs > 0
    spread = _spread(rules, now.rows)
    return [
        _many(rules.ontology.value_counts[:search]),
        spread,
        spread > 0,
        _many(row_sets.count(others_allow)),
        others_allow.any(axis=1) & ~now.rows.any(),
        has_top & ~with_top.any(axis=1),
        has_top & (others_allow & with_top).any(axis=1),
        has_second & (others_allow & with_second).any(axis=1),
    ]


def _without_each(sets: UInt32[Array, "sets words"]) -> UInt32[Array, "sets words"]:
    """For each set, the rows that are in all the others (and, for a lone set, every bit)."""
    missed_once = missed_twice = jnp.zeros_like(sets[0])
    for missed in ~sets:
        missed_once, missed_twice = missed_once | missed, missed_twice | (missed_once & missed)
    return ~missed_twice & ~(missed_once & sets)


def _spread(rules: TrackerRules, rows: Rows) -> Float[Array, "slots"]:
    """The chance that two of the rows differ in each slot, from evenly spaced ones if many."""
    count, places = row_sets.count(rows), jnp.arange(SAMPLED_ROWS)
    ranks = places * jnp.maximum(count, SAMPLED_ROWS) // SAMPLED_ROWS
    cells = rules.database.cells[_at_ranks(rows, ranks), : rules.ontology.search_slots]
    real = places < count
    pairs = real[:, None] & real
    differing = (cells[:, None] != cells) & pairs[..., None]
    return differing.sum(axis=(0, 1)) / jnp.maximum(pairs.sum(), 1)


def _at_ranks(rows: Rows, ranks: Int[Array, "ranks"]) -> Int[Array, "ranks"]:
    """The members of a set that have so many members before them."""
    counts = lax.population_count(rows).astype(jnp.int32)
    passed = jnp.cumsum(counts) <= ranks[:, None]
    word, left = passed.sum(axis=1), ranks - (passed * counts).sum(axis=1)
    up_to = np.uint32(2**WORD - 1) >> np.arange(WORD, dtype=np.uint32)
    reached = lax.population_count(rows[word][:, None] & up_to).astype(jnp.int32)
    return WORD * word + (reached <= left[:, None]).sum(axis=1)


def _few(count: Float[ArrayLike, "*shape"]) -> Float[Array, "*shape"]:
    """0, 1/2, 2/3, ..."""
    return 1 - 1 / (1 + jnp.asarray(count))


def _many(count: Int[Array, "*shape"]) -> Float[Array, "*shape"]:
    """A logarithm that stops at about 150, so that a huge table looks like a large one."""
    return jnp.minimum(jnp.log1p(count) / 5, 1)


def stacked(features: dict[str, list], sizes: dict[str, int]) -> Float[Array, "... features"]:
    assert {name: len(parts) for name, parts in features.items()} == sizes
    return jnp.stack([part for name in sizes for part in features[name]], -1, dtype=jnp.float32)
