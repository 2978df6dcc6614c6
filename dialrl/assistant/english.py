"""The few English words that chat knows beside those of the domain."""

import re


def _list(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


CUES = {
    "hello": _list("hello, hi, hey, good morning, good afternoon, good evening"),
    "bye": _list("bye, goodbye, that's all, that is all, that's it, see you, quit, exit"),
    "thankyou": _list("thanks, thank you, cheers"),
    "ack": _list("ok, okay, alright, great, sounds good, perfect, fine"),
    "yes": _list("yes, yeah, yep, yup, y, sure, correct, right, that's right, exactly"),
    "no": _list("no, nope, n, nah, wrong, nothing else"),
    "not": _list(
        "not, non, nothing, never, neither, nor, isn't, aren't, without, except, anything but, "
        "other than, instead of, rather than, avoid, hate, dislike, don't want, do not want, "
        "don't like, do not like, don't need, do not need, doesn't have, doesn't serve"
    ),
    "dontcare": _list(
        "any, anything, anywhere, whatever, whichever, either, don't care, do not care, "
        "don't mind, do not mind, doesn't matter, does not matter, no preference, not important, "
        "don't need, do not need, not needed, no need, don't know, no idea, not sure, surprise me"
    ),
    "reqalts": _list(
        "else, anything else, anywhere else, another, another one, other, others, any other, "
        "any others, alternative, alternatives, different, next, next one, more options, any more"
    ),
    "first": _list("first, former"),
    "second": _list("second, latter"),
    "repeat": _list("repeat, say that again, pardon, come again"),
    "check": _list("is it, is that, is this, does it, does that, do they, are they, has it"),
    "question": _list("what, what's, which, where, how, tell me, give me, can i have, can i get"),
    "below": _list(
        "under, below, less than, fewer than, cheaper than, up to, at most, no more than, "
        "not more than, max, maximum, or less, before, <"
    ),
    "above": _list(
        "over, above, more than, at least, no less than, min, minimum, or more, after, since, >, +"
    ),
}

# By a pattern that a slot's name matches.
SLOT_WORDS = (
    ("addr|street", _list("address, street, where is it, where it is, where is that")),
    ("^(tele)?phone|^tel$", _list("phone, phone number, telephone, telephone number, number")),
    ("post_?(al_?)?code|zip", _list("postcode, postal code, zip, zip code")),
    ("price|cost", _list("price, priced, cost, costs, how much, how expensive")),
    ("^(area|district|location)$", _list("area, location, part of town, neighbourhood")),
    ("^(food|cuisine)$", _list("food, cuisine")),
    ("internet|wi_?fi", _list("internet, wifi")),
    ("^name$", _list("called")),
    ("^description$", _list("describe, tell me more")),
    ("open_?(ing_?)?hours", _list("open, hours, opening hours")),
)

PRICE_WORDS = (
    _list("cheap, budget, inexpensive, affordable, low cost, low"),
    _list("moderate, mid range, mid priced, medium, reasonable, mid"),
    _list("expensive, luxury, pricey, upmarket, high end, premium, high"),
)

RESTARTS = _list("restart, start over, start again, new search")
NUMBERS = _list("zero, one, two, three, four, five, six, seven, eight, nine, ten")
ENDINGS = ("s", "es", "ly", "ern", "er", "est", "ed", "ing")
YES, NO = ("yes", "true", "1"), ("no", "false", "0")

# These are never taken for a misspelt value, and count as a value only next to their column's name.
COMMON = frozenset(
    _list(
        "a, about, all, also, am, an, and, any, are, as, at, be, but, by, can, could, do, does, "
        "find, for, from, get, give, good, has, have, help, here, how, i, id, if, im, in, is, it, "
        "its, just, know, like, look, looking, me, more, much, my, near, need, nice, no, none, "
        "not, of, on, one, or, other, part, per, place, please, range, serve, serves, serving, "
        "should, show, so, some, something, somewhere, tell, than, that, the, their, them, then, "
        "there, they, think, this, to, town, us, want, was, we, well, what, whats, when, where, "
        "which, will, with, would, yes, you, your"
    )
)


def core_of(slot: str) -> str:
    """What people would say of `hasparking`, `dogs_allowed` or `pricerange`."""
    core = re.sub(r"^(has|is_?for|is_|accepts|(allowed|good)_?for)|(allowed|range)$", "", slot)
    return core.replace("_", " ").strip() or slot


def is_price(slot: str) -> bool:
    return bool(re.search("price|cost|^fee|^rent", slot))


def yes_and_no(values: tuple[str, ...]) -> tuple[str, str] | None:
    """The two values of a slot that is a plain question."""
    pairs = (pair for pair in zip(YES, NO, strict=True) if set(pair) == set(values))
    return next(pairs, None)
