"""Reduces a class name, as people type it, to the noun phrase that the backbone knows best."""

import re

from owod_ros.detection.vocabulary import name_key

_LEAD_IN = re.compile(r"^(?:(?:an? |the )?(?:photo|picture|image) of )?(?:(?:an?|the|some|any|my|our) )?")
_PREPOSITIONS = "on|in|at|with|without|under|near|next to|beside|behind|by|inside|above|below|against|that|which"
_POSTURES = "lying|laying|sitting|standing|hanging|resting|leaning|parked|placed|mounted|holding|wearing|carrying|made"
_CLAUSE = re.compile(rf"(?:,| (?:{_PREPOSITIONS}|{_POSTURES})) .+")
_IRREGULAR = {
    "people": "person",
    "men": "man",
    "women": "woman",
    "children": "child",
    "mice": "mouse",
    "geese": "goose",
    "feet": "foot",
    "teeth": "tooth",
    "knives": "knife",
    "shelves": "shelf",
    "bookshelves": "bookshelf",
    "leaves": "leaf",
    "loaves": "loaf",
    "scarves": "scarf",
    "buses": "bus",
    "cookies": "cookie",
    "tomatoes": "tomato",
    "potatoes": "potato",
}
# Each of these is one object, or means something else without its "s".
_NOT_PLURAL = re.compile(
    r"(?:ss|us|is|glasses|scissors|pliers|tongs|tweezers|trousers|pants|jeans|shorts|clothes|goggles|phones|binoculars"
    r"|stairs|drawers|blinds|grapes|fries|chips|blocks|cards|lens|canvas|gas)$"
)
_ENDINGS = ((r"(?<=\w[^aeiou])ies$", "y"), (r"(?<=ch|sh|ss|.x)es$", ""), (r"(?<=[a-z]{2})s$", ""))


def core_phrase(name: str) -> str:
    """With no article, clause or plural: the core of "the soft pillows on a sofa" is "soft pillow"."""
    words = _without_clause(name).split()
    head = words.index("of") - 1 if "of" in words[1:] else -1  # "bottles of water"
    if " ".join(words[-2:]) in ("wine glasses", "drinking glasses"):
        words[-1] = "glass"
    words[head] = _singular(words[head])
    return " ".join(words)


def has_clause(name: str) -> bool:
    return _CLAUSE.search(name_key(name)) is not None


def head_noun(name: str) -> str:
    """The word that says what kind of thing it is: "mug" of "red mugs", and "bottle" of "bottle of water"."""
    return core_phrase(name).split(" of ")[0].split()[-1]


def _without_clause(name: str) -> str:
    key = name_key(name)
    return _CLAUSE.sub("", _LEAD_IN.sub("", key)).strip() or key


def _singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if _NOT_PLURAL.search(word):
        return word
    for plural, singular in _ENDINGS:
        if re.search(plural, word):
            return re.sub(plural, singular, word)
    return word
