"""The texts that each box is compared with: the classes, other nouns, words for what is no object, and attributes."""

from collections.abc import Callable, Sequence

import numpy as np

from owod_ros.detection.model import CLASS_PROMPTS, Model
from owod_ros.detection.phrases import core_phrase, has_clause, head_noun
from owod_ros.detection.vocabulary import context_words, name_key, nouns
from owod_ros.runtime.text import normalize

Embed = Callable[[Sequence[str]], np.ndarray]

# Cosines of texts. "Couch" and "sofa" have 0.96, "mug" and "cup" 0.71, and "puffin" and "penguin" 0.61.
SYNONYM = 0.75
NEAREST_SYNONYM = 0.65  # is enough for the one noun that is nearest to a name
CLAUSE_SHARE = 0.2  # of a description's query: enough to tell two descriptions of one noun apart


def embed_nouns(embed: Embed, words: Sequence[str]) -> np.ndarray:
    return normalize(np.sum([embed([prompt.format(word) for word in words]) for prompt in CLASS_PROMPTS], axis=0))


def embed_classes(embed: Embed, names: Sequence[str]) -> np.ndarray:
    """The backbone was trained on bare nouns, and scores plurals and descriptions far lower."""
    queries = embed_nouns(embed, [core_phrase(name) for name in names])
    if described := [row for row, name in enumerate(names) if has_clause(name)]:
        descriptions = embed([name_key(names[row]) for row in described])
        queries[described] = normalize((1 - CLAUSE_SHARE) * queries[described] + CLAUSE_SHARE * descriptions)
    return queries


def embed_attributes(embed: Embed, model: Model) -> np.ndarray:
    return embed([attribute.prompt for attribute in model.attributes])


def are_synonyms(embed: Embed, words: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Which of the embedded `words` [J, D] mean about the same as one of the names."""
    queries = embed_classes(embed, names)
    heads = embed_nouns(embed, [head_noun(name) for name in names])
    is_of_its_kind = (queries * heads).sum(1) >= SYNONYM  # a red mug is a mug, but a hot dog is no dog
    cosines = words @ np.concatenate([queries, heads[is_of_its_kind]]).T
    is_nearest = cosines == cosines.max(0, initial=-1)
    return (cosines >= np.where(is_nearest, NEAREST_SYNONYM, SYNONYM)).any(1)


class Words:
    """What a box may be instead of one of the classes."""

    def __init__(self, embed: Embed, classes: Sequence[str], other_nouns: Sequence[str] | None = None) -> None:
        """`other_nouns` replaces the built-in list of what an unknown object might be."""
        names = embed_classes(embed, classes)
        words = nouns() if other_nouns is None else other_nouns
        self.nouns = embed_nouns(embed, words) if words else names[:0]  # [J, D]
        self.is_rival = ~are_synonyms(embed, self.nouns, classes)  # [J]
        self.likeness = self.nouns @ names.T  # [J, K]
        self.context: dict[str, np.ndarray] = {}
        for group, members in context_words().items():
            queries = embed_nouns(embed, members)
            self.context[group] = queries[(queries @ names.T).max(1) < SYNONYM]
