"""Which names mean the same, and which are kinds of others. It needs no model."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from active_recognition_ros.recognition.vocabulary_file import BUILT_IN, Entry, Line, read_lines, synonyms
from owod_ros.detection.phrases import core_phrase, has_clause
from owod_ros.detection.vocabulary import MAX_NAMES, name_key
from owod_ros.errors import InputError

# These words leave a thing what it is: a red mug is a mug. Others may not: a pen cap is no hat.
PLAIN_WORDS = re.compile(
    "black|white|grey|gray|red|orange|yellow|green|blue|purple|pink|brown|beige|silver|golden|dark|light|striped"
    "|big|large|small|little|tall|short|long|round|square|old|new|empty|full|open|closed|clean|dirty|broken|ripe"
    "|wooden|metal|steel|leather|ceramic|plastic|glass"
)
# A toy horse is no horse.
IMITATION_WORDS = re.compile("toy|plush|stuffed|model|miniature|fake|artificial|rubber|inflatable")
MOST_WORDS = 20  # of a name that is searched for a known noun; the time grows with the square of it


@dataclass
class Thing:
    name: str
    is_broad: bool  # such as furniture: it groups things, and is itself no answer
    synonyms: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)  # the things that it is directly a kind of


@dataclass(frozen=True)
class Meaning:
    """What a label stands for. Its members are things' names or, for what is no known thing, keys."""

    senses: frozenset[str]  # several, for a group or for a word such as "mouse"
    lineages: tuple[frozenset[str], ...]  # for each sense, itself and all that it is a kind of

    def is_within(self, other: "Meaning") -> bool:
        """Whether, in every sense, it is the same as the other or a kind of it."""
        return all(not lineage.isdisjoint(other.senses) for lineage in self.lineages)


class Taxonomy:
    def __init__(self, extra: Path | str | None = None) -> None:
        """The built-in things, and those of a user's file."""
        self.things: dict[str, Thing] = {}
        self._named: dict[str, list[Thing]] = defaultdict(list)  # by key; a thing's first name goes first
        for line in read_lines(BUILT_IN):
            self._add(line)
        if extra:
            self._extend(Path(extra))

    @property
    def answers(self) -> list[str]:
        """The things that are specific enough to be an answer."""
        return [thing.name for thing in self.things.values() if not thing.is_broad]

    def is_answer(self, name: str) -> bool:
        """Whether a goal with no labels can give that name, or a synonym of it."""
        return any(not thing.is_broad for thing in self._find(name_key(name)))

    def is_kind_of(self, name: str, kind: str) -> bool:
        """Whether `name` is the same as `kind`, or a kind of it. A word with several senses must be so in each."""
        if not synonyms(name_key(name)):
            return False
        return self.meaning(name).is_within(self.meaning(kind))

    def meaning(self, label: str) -> Meaning:
        """`label` is a name as people type it, or a group such as "sofa|couch"."""
        lineages: dict[str, frozenset[str]] = {}
        for name in synonyms(name_key(label)):
            things = self._find(name)
            for thing in things:
                lineages[thing.name] = self.lineage(thing.name)
            if not things:
                sense = _unknown_sense(name)
                lineages[sense] = frozenset({sense, *self._kinds_of_unknown(name)})
        return Meaning(frozenset(lineages), tuple(lineages.values()))

    def meaning_of_thing(self, thing: str) -> Meaning:
        """A known thing alone, whatever else its name may mean."""
        return Meaning(frozenset({thing}), (self.lineage(thing),))

    def is_broad(self, meaning: Meaning) -> bool:
        return any(self.things[sense].is_broad for sense in meaning.senses if sense in self.things)

    def lineage(self, thing: str) -> frozenset[str]:
        """A known thing's name, and those of all that it is a kind of."""
        found = {thing}
        waiting = [thing]
        while waiting:
            broader = set(self.things[waiting.pop()].kinds) - found
            found |= broader
            waiting += broader
        return frozenset(found)

    def _find(self, name: str) -> list[Thing]:
        """The things of that name, which may have an article or be a plural."""
        as_typed = self._named.get(_key(name))
        if as_typed or has_clause(name):
            return as_typed or []
        return self._named.get(_key(core_phrase(name)), [])

    def _kinds_of_unknown(self, name: str) -> set[str]:
        """What its own words say: "red mug on a shelf" is a red mug, a mug and a cup."""
        words = core_phrase(name).split(" of ")[0].split()
        if len(words) > MOST_WORDS:
            return set()
        kinds: set[str] = set()
        only_plain_words = True
        for start, word in enumerate(words):
            ending = " ".join(words[start:])
            things = self._find(ending)
            if len(things) == 1 and only_plain_words:
                return kinds | self.lineage(things[0].name)
            if ending in self.things:
                return kinds | {ending}
            kinds.add(_unknown_sense(ending))
            if IMITATION_WORDS.fullmatch(word):
                break
            if not PLAIN_WORDS.fullmatch(word):
                only_plain_words = False
        return kinds

    def _extend(self, path: Path) -> None:
        most = len(self.things) + MAX_NAMES
        for line in read_lines(path):
            self._add(line)
            if len(self.things) > most:
                raise InputError(f"{line.place}: is past the limit of {MAX_NAMES} new things")

    def _add(self, line: Line) -> None:
        kind = self._thing(line.kind, line.place) if line.kind else None
        for entry in line.things:
            thing = self._thing(entry, line.place)
            if kind is None or kind.name in thing.kinds:
                continue
            if thing.name in self.lineage(kind.name):
                raise InputError(f"{line.place}: {thing.name!r} would be a kind of itself")
            thing.kinds.append(kind.name)

    def _thing(self, entry: Entry, place: str) -> Thing:
        """The thing that the entry's first name stands for, made if it is new, and given the entry's other names."""
        name, *others = entry.names
        known = self._named[_key(name)]
        if not known:
            self.things[name] = Thing(name, entry.is_broad)
            known.append(self.things[name])
        thing = known[0]
        if len(known) > 1 and _key(thing.name) != _key(name):
            raise InputError(f"{place}: {name!r} may be {' or '.join(repr(each.name) for each in known)}; say which")
        if entry.is_broad:
            thing.is_broad = True
        for other in others:
            if thing not in self._named[_key(other)]:
                self._named[_key(other)].append(thing)
                thing.synonyms.append(other)
        return thing


@functools.cache
def built_in_taxonomy() -> Taxonomy:
    return Taxonomy()


def is_kind_of(name: str, kind: str) -> bool:
    """By the built-in vocabulary: "couch" is a "sofa", and "armchair" a "chair", but "chair" is no "armchair"."""
    return built_in_taxonomy().is_kind_of(name, kind)


def _key(name: str) -> str:
    """Data sets run words together, as in "pottedplant", and people differ about hyphens."""
    return re.sub(r"[ '-]", "", name_key(name))


def _unknown_sense(name: str) -> str:
    """The question mark keeps it apart from the names of known things."""
    return "?" + _key(name if has_clause(name) else core_phrase(name))
