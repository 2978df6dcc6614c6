"""The English that the assistant knows whatever the table: cues, and words that say nothing."""


def listed(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(",") if phrase.strip())


_VERBS = "want, like, have, serve, contain, include, be, eat, fancy, enjoy, care for"
_NOTS = "don't, do not, doesn't, does not, won't, will not, wouldn't, shouldn't, should not, can't"

_CUES = {
    # The kind of turn.
    "hello": "hello, hi, hey, hiya, hi there, good morning, good afternoon, good evening",
    "bye": """bye, goodbye, bye bye, that's all, that is all, that's it, that will be all,
        see you, quit, exit, i'm done, good night""",
    "thankyou": "thanks, thank you, thx, cheers, thanks a lot, thank you very much, many thanks",
    "ack": """ok, okay, alright, all right, sounds good, sounds great, looks good, perfect,
        fine, cool, that will do, that'll do, that works, i'll take it, take it,
        i like it, got it, forget it, forget that, ignore it, ignore that, skip it, skip that""",
    "yes": "yes, yea, yeah, yep, yup, y, sure, correct, right, that's right, of course, why not",
    "no": "no, nope, n, nah, wrong, nothing else, not really",
    "restart": "restart, reset, start over, start again, new search, forget everything, clear all",
    "repeat": "repeat, say that again, pardon, come again",
    "help": "help, what can you do, what can i ask, what can i search by, how does this work",
    "reqalts": """else, another, other, others, any other, alternative, alternatives, different,
        next, more options, any more, not that, not that one, not this one, not this, seen it""",
    "show": """show, list, display, go on, go ahead, continue, carry on, just show, let me see,
        what have you got, what do you have, surprise me, pick one, you choose, you pick""",
    "all": """all, all of them, them all, every, everything, all of those, the rest, the list,
        what are they, which are they, which ones, options""",
    "count": "how many, count, how many of them",
    "details": """tell me more, more about, tell me about, details, detail, describe, info,
        compare, information, more info, more details, more information, everything about,
        look up""",
    "back": "go back, back, previous, earlier one, the one before, before that, return to",
    "last": "last, latter",
    "check": """is it, is that, is this, does it, does that, does this, do they, are they,
        has it, was it, did it, will it, can it, is that one, is this one, are these, are those""",
    "question": """what, what's, which, where, where's, who, who's, when, how, tell me, give me,
        can i have, could i have, may i have, can i get, could i get, know""",
    # Negation and indifference.
    "not": """not, non, not really, nothing, none, never, neither,
        isn't, aren't, wasn't, without, w/o,
        except, excluding, exclude, anything but, anywhere but, everything but, all but,
        other than, minus, apart from, aside from, besides, instead of, rather than, avoid,
        avoiding, hate, dislike, allergic, intolerant, free of, free from, can't stand, cannot,
        skip, leave out, outside, rather not, no more, sick of, tired of, not a fan, not into,
        not keen, not interested, stay away from, steer clear of, away from, rule out, unless,
        sans, mustn't, hasn't, !=, anything else but, anything other than, as opposed to,
        lacking, omit, hold the, ditch, lose the, barring, detest, """
    + _NOTS
    + "".join(f", {no} {verb}" for no in listed(_NOTS) for verb in listed(_VERBS)),
    "not after": """free, allergy, allergies, intolerance, is out, are out, excluded, is a no,
        is not ok, are not ok, is not okay, isn't ok, is no good, are no good, won't do,
        is not for me, isn't for me, is not my thing, isn't my thing, not wanted, not allowed,
        is not allowed, are not allowed, is a dealbreaker, is a deal breaker, not included,
        is not an option""",
    "any": """any, anything, anywhere, anytime, anyone, whatever, whichever, wherever,
        no preference, don't know, do not know, no idea, not sure, dunno, dontcare, up to you""",
    "either": "either, both",
    "relax": """don't care, do not care, don't really care, don't mind, do not mind,
        wouldn't mind, doesn't matter, does not matter, don't matter, do not matter,
        doesn't really matter, no matter, not important, isn't important, unimportant,
        irrelevant, don't need, do not need, doesn't need, does not need, doesn't have to,
        does not have to, needn't, not needed, no need, not necessary, not required,
        not essential, not necessarily, optional, not fussy, not picky, not fussed,
        not bothered, regardless, forget, never mind, ignore, remove, drop, no limit, no object,
        not an issue, no issue, not a problem, no problem, flexible, with or without""",
    # What joins the parts of a line.
    "or": "or, nor, /, |, and/or, or maybe, or else, or perhaps, otherwise",
    "and": "and, &, as well as, plus, along with",
    "but": "but, though, although, however, yet, as long as, so long as, provided",
    "comma": "-, \u2013, \u2014, (, )",
    "colon": ":, =",
    "stop": "., !, ;, ?, \u3002",
    "instead": """actually, instead, i mean, i meant, no wait, wait, sorry, make that, make it,
        scratch that, on second thought, on second thoughts, change, switch, changed my mind,
        how about, what about, now, oops, or rather""",
    "also": "also, too, as well, in addition",
    "called": "called, named, titled, entitled",
    "about": """about, mentions, mentioning, mention, involving, featuring, containing,
        contains, related to, on the subject of""",
    # Bounds. A comparative followed by "than" is a bound too.
    "<": "under, below, beneath, sub, <, shy of, less then",
    "<=": """up to, at most, max, maximum, within, at the most, tops, <=, \u2264, capped, cap,
        limit, less than or equal to, at or below, at or under, and up to, no greater than,
        ceiling, is the most, in the top""",
    ">": "over, above, exceeding, exceed, exceeds, beyond, in excess of, >, more then",
    ">=": """at least, min, minimum, starting, starts, upwards, upward, >=,
        \u2265, greater than or equal to, at or above, at the least, at the very least""",
    "time <": "before, pre, prior to",
    "time <=": "until, till, on or before, in or before, at the latest",
    "time >": "after, post",
    "time >=": "since, onwards, onward, on or after, in or after, at the earliest",
    "plus": "+, plus, and up, and upwards, or up",
    "than": "than",
    "between": "between, ranging, in the range",
    "to": "-, \u2013, \u2014, through, thru, until, till, up to",
    "around": """around, about, roughly, approximately, approx, close to, circa, ish, or so, ~,
        give or take, more or less""",
    "exactly": "exactly, precisely, equal to, equals, exact",
    "budget": "budget, spend, spending, pay, paying, afford",
    "unparsed": "like that, like this, like it, similar, same, average, best value, good value",
}
CUES = {cue: listed(phrases) for cue, phrases in _CUES.items()}
CUES["comma"] += (",", "\uff0c")

# A line that leaves one of these cues unused has lost some of its meaning, and the user is told.
BINDING = frozenset(
    listed("not, not after, <, <=, >, >=, time <, time <=, time >, time >=, than, unparsed")
)

# These are never a misspelt value. They are a value only where the line points that way.
FUNCTION_WORDS = listed(
    """only, nothing but,
    a, am, an, are, as, at, be, been, being, by, can, could, did, do, does, find, for, from,
    get, got, give, had, has, have, having, he, her, here, him, his, i, i'd, i'll, i'm, i've,
    if, in, into, is, it, it's, its, just, let, let's, like, look, looking, love, may, me,
    might, must, my, need, needs, nice, of, on, one, ones, our, please, pls, prefer, really,
    see, shall, she, should, so, some, someone, something, somewhere, still, such, that, that's,
    the, their, theirs, them, then, there, there's, these, they, this, those, to, us, very,
    want, wants, was, we, we'd, we're, were, whose, will, with, w/, would, you, your, near,
    nearby, around here, well, even, go, make sure, out, up, per, each, via, own,
    is it possible, is fine, are fine, is ok, are ok, is okay, again, would be fine,
    would be good, would be great, would be nice, is good, will do, is a must, is important,
    matters, if possible, i'm after, i am after, we're after, help me, right now, per night,
    a night, per month, a month, per week, per day, per year, a year, per person, a lot,
    per head, at all, kind of, sort of, part of, in total, a bit, a little, no doubt, you know"""
)
# These say nothing either, unless the table has them as a value or a title.
CHATTER = listed(
    """able, absolutely, ah, allow, allowed, allows, already, always, apiece, anyway, ask,
    available, awesome, basically, because, bit, book, bought, browse, buy, buying, category,
    check, choice, choices, choose, come, comes, coming, cook, cooked, currently, dear, decent,
    definitely, eat, either way, enjoy, equipped, er, erm, ever, everyone, exist, fairly, fancy,
    far, feel, few, fit, fits, friendly, fun, getting, going, gonna, gotta, guess, hire, hm,
    hmm, honestly, hope, hoping, idea, ideally, ideas, include, included, includes, including,
    interested, interesting, keep, kind, kinda, kindly, learn, learning, left, level, listed,
    listing, listings, live, located, lovely, made, make, making, match, matches, matching,
    maybe, meant, monthly, mood, much, needed, number, offer, offered, offering, offers, oh,
    okay then, order, out there, overall, part, pcm, perhaps, pick, play, playing, pm, possible,
    possibly, preferably, preferred, pretty, probably, provide, provides, purchase, put, quite,
    range, rather, read, recommend, recommendation, recommendations, require, required,
    requires, result, results, run, running, runs, sale, say, search, searching, seeking, seen,
    sell, sells, serve, served, serves, serving, set, shopping, side, simply, situated,
    slightly, somewhat, sort, sorted, stay, stock, strictly, stuff, style, suggest, suggestion,
    suggestions, suitable, support, supports, take, takes, taking, tell, thing, things, think,
    thinking, today, tonight, total, town, try, trying, type, uh, um, umm, use, uses, using,
    version, view, visit, wanna, wanted, watch, way, wish, wondering, work, works, worth,
    written, based, anybody, somebody, place, places, item, items, option, product, products,
    entry, entries, dinner, lunch, money, amount, value, figure, coloured, colored, themed,
    powered, installed, contain, accept, accepts, accepting, allowing, permitted, permits,
    welcome, welcomes, necessary, fully, totally, completely, mainly, mostly, ideal,
    specific, particular, usual, typical, enjoyable, entertaining,
    delicious, tasty, cute, amazing, guy, guys, mate, buddy, sir, team,
    folks, urgently, soon, asap, weekend, evening, trip, holiday, gift, present, wife, husband,
    partner, friend, friends, myself, mum, mom, dad, essential, ok with, happy, glad, keen,
    willing, planning, plan, hunting, shop, rent out, renting, move, moving, drink, drive, ride,
    listen, study, teach, teaches, cover, covers, covering, feature, features, known, belongs,
    falls, marked, labelled, labeled, tagged, classed, range of, altogether, done, model, doing,
    gives, note, notes, hint, hints, flavour, flavours, flavor, flavors, taste, tastes,
    couple, draws, played"""
)

# What people call the rows. A table's own word brings in the rest of its group.
ENTITIES = tuple(
    map(
        listed,
        (
            "film, movie, flick, title, anime, show, series, tv show, programme",
            "flat, apartment, house, home, property, rental, room, accommodation, condo, listing",
            "hotel, accommodation, room, lodging",
            "restaurant, eatery, spot, venue, meal",
            "dish, recipe, meal, food",
            "car, vehicle, van, ride",
            "bike, bicycle, cycle",
            "laptop, computer, notebook, machine, pc, device",
            "phone, smartphone, mobile, handset, device, cell phone",
            "book, novel, title",
            "game, video game, title",
            "app, application",
            "course, class, tutorial, training",
            "job, role, position, vacancy, opening",
            "song, track, tune",
            "tyre, tire",
            "trail, hike, walk, route",
            "wine, bottle",
            "repository, repo, project, library, package",
            "cpu, processor, chip",
            "character, hero, person",
        ),
    )
)

# Values that mean the same. They are used only where the table lacks the word that was typed.
SAME_VALUES = tuple(
    map(
        listed,
        """cheap, budget, inexpensive, affordable, low cost, low priced
        moderate, mid range, mid priced, medium, reasonable, mid
        expensive, luxury, pricey, upmarket, high end, premium
        centre, center, central, downtown, city centre, city center, town centre
        grey, gray
        chevrolet, chevy
        volkswagen, vw
        non stop, direct
        vegetarian, veg, veggie
        non vegetarian, non veg
        starter, appetizer, appetiser
        main, main course, mains, main dish
        sci fi, science fiction
        comedy, funny
        horror, scary
        romance, romantic
        animation, animated, cartoon
        biography, biopic
        history, historical
        role playing, rpg
        tv, tv show, series, tv series
        movie, film
        petrol, gasoline, gas
        automatic, auto
        flat, apartment
        yoghurt, yogurt
        female, women, woman, womens, ladies
        male, men, man, mens
        kids, children, child
        beginner, novice
        english, eng, en
        spanish, spa, es
        french, fre, fra, fr
        german, ger, deu, de
        usa, us, united states, america, american, united states of america
        uk, united kingdom, britain, great britain, british
        italy, italian
        france, french
        spain, spanish
        germany, german
        japan, japanese
        china, chinese
        macos, mac, mac os x
        barbeque, barbecue, bbq""".splitlines(),
    )
)

# Words with an order, lowest first. Each step lists its spellings.
LEVELS = tuple(
    tuple(map(listed, levels.split("<")))
    for levels in (
        "free < cheap, budget, inexpensive < moderate, mid range, medium < expensive < luxury",
        "$, £, € < $$, ££, €€ < $$$, £££, €€€ < $$$$, ££££, €€€€",
        "very low < low < medium, moderate, mid, normal < high < very high",
        "xs, tiny < small, s < medium, m < large, l, big < xl, extra large, huge < xxl",
        "light, light weight < medium, mid weight < heavy",
        "poor, bad < fair < average, standard < good < very good < excellent, exceptional",
        "fair < good < very good < premium < ideal",
        "none < mild < medium < hot, spicy < very hot, extra hot",
        "beginner, beginner level, easy < intermediate, intermediate level, medium, moderate"
        " < advanced, expert, expert level, hard, difficult",
    )
)

ORDINALS = listed("first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth")
PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("y", "ies"), ("", "s"), ("ly", ""), ("ern", ""))
ENDINGS = (
    ("ed", ""),
    ("ed", "e"),
    ("ing", ""),
    ("ing", "e"),
    ("n", ""),
    ("y", ""),
    ("y", "e"),
    ("ish", ""),
)
