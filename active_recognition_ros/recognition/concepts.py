"""The user's labels, and the other things that the target might be."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from active_recognition_ros.recognition.labels import PooledLabels, containment
from active_recognition_ros.recognition.matching import TRAITS, Matches, Relations
from active_recognition_ros.recognition.name_embeddings import NameEmbeddings
from active_recognition_ros.recognition.taxonomy import Meaning, Taxonomy, built_in_taxonomy
from active_recognition_ros.recognition.vocabulary_file import synonyms
from owod_ros.detection.vocabulary import name_key, nouns
from owod_ros.runtime.encoder import Encoder
from owod_ros.runtime.readable import check_readable

TOP_K = 5  # the best matches that describe how clear a view is, as in Fan et al.
TYPICAL_LEAD = 3  # deviations by which a best match leads the mean; it brings the networks' inputs near zero
EPSILON = 1e-6  # keeps a division finite when all matches are equal
# The likeness of two texts runs from 0, for unrelated nouns, to 1.
SYNONYM = 0.78  # a thing whose name is this like a label is too close to count against it
NEAREST_SYNONYM = 0.55  # less is asked of the one common noun that is nearest to the label


@dataclass(frozen=True)
class Concepts:
    labels: Sequence[str]
    embeddings: Tensor  # [K + J, D]: the K labels, then J common nouns that are unlike them
    relations: Relations | None = None  # without them, no label has kinds and those nouns are the only rivals
    is_everything: bool = False  # the labels are a whole vocabulary, for a goal that gave none

    def match(self, features: Tensor) -> Matches:
        """`features` is [B, D]."""
        if self.relations:
            return self.relations.match(features)
        cosines = features @ self.embeddings.T
        labels = cosines[:, : len(self.labels)]
        nouns = cosines[:, len(self.labels) :]
        traits = torch.zeros(len(self.labels), TRAITS)
        return Matches(labels, kinds=labels, rivals=nouns, things=nouns, mean=cosines.mean(1), traits=traits)

    def similarity(self, features: Tensor) -> Tensor:
        """s^concept [..., k]: the best matches of features [..., D], in deviations from the mean match."""
        centred = features @ self._centred.T
        deviation = centred.norm(dim=-1, keepdim=True).clamp(min=EPSILON) / math.sqrt(len(self.embeddings))
        return centred.topk(TOP_K).values / deviation / TYPICAL_LEAD - 1

    @cached_property
    def _centred(self) -> Tensor:
        return self.embeddings - self.embeddings.mean(0)


def standardize(cosines: Tensor) -> Tensor:
    mean = cosines.mean(-1, keepdim=True)
    deviation = cosines.std(-1, keepdim=True).clamp(min=EPSILON)
    return (cosines - mean) / deviation


class Vocabulary:
    """The W things of a taxonomy, embedded. The detector's few hundred common nouns are among them.

    Every stored policy was trained and calibrated beside those nouns. So they, and a user's own things, are the
    rivals of a goal's labels. The other things only speak for the labels that they are kinds of.
    """

    def __init__(self, encoder: Encoder, taxonomy: Taxonomy | None = None) -> None:
        self.taxonomy = taxonomy or built_in_taxonomy()
        self._encoder_name = encoder.name

        self._nouns = nouns()
        self._things = list(dict.fromkeys([*self._nouns, *self.taxonomy.answers]))  # the common nouns come first
        for name in self._things:
            check_readable(name, encoder.name, "vocabulary")
        self._embed = NameEmbeddings(encoder, self._things)
        self._meanings = [self.taxonomy.meaning_of_thing(name) for name in self._things]
        self._is_added = torch.tensor([name not in built_in_taxonomy().things for name in self._things])
        self._embeddings = torch.from_numpy(self._embed(self._things))
        self._noun_embeddings = self._embeddings[: len(self._nouns)]
        self._unrelated = (self._noun_embeddings @ self._noun_embeddings.T).median()

    @cached_property
    def everything(self) -> Concepts:
        """For a goal with no labels: every thing that is specific enough to be an answer."""
        things = self.taxonomy.answers
        meanings = [self.taxonomy.meaning_of_thing(name) for name in things]
        return replace(self._concepts([[name] for name in things], meanings), is_everything=True)

    def concepts(
        self, labels: Sequence[str], without: Sequence[str] = (), check: Callable[[], None] = lambda: None
    ) -> Concepts:
        """One concept for each label, in order. A group such as "sofa|couch" goes by its first name.

        `without` are names to treat as if the vocabulary lacked them. New labels take a while; `check` may raise.
        """
        groups = [synonyms(label) or [label] for label in labels]
        for group in groups:
            for name in group:
                check_readable(name, self._encoder_name, "labels")
        return self._concepts(groups, [self.taxonomy.meaning(label) for label in labels], without, check)

    def closest_rivals(self, label: str, count: int) -> list[str]:
        """The rivals that are most like the label, and yet are something else."""
        concepts = self.concepts([label])
        assert concepts.relations is not None
        cosines = (self._embeddings @ concepts.embeddings[0]).masked_fill(~concepts.relations.rivals, -torch.inf)
        return [self._things[index] for index in cosines.topk(count).indices]

    def _concepts(
        self,
        groups: Sequence[Sequence[str]],
        meanings: Sequence[Meaning],
        without: Sequence[str] = (),
        check: Callable[[], None] = lambda: None,
    ) -> Concepts:
        names = [name for group in groups for name in group]
        name_labels = torch.tensor([index for index, group in enumerate(groups) for _ in group])
        name_embeddings = torch.from_numpy(self._embed(names, check))
        sums = torch.zeros(len(groups), name_embeddings.shape[1]).index_add(0, name_labels, name_embeddings)
        label_embeddings = functional.normalize(sums)

        likeness = (self._embeddings @ name_embeddings.T - self._unrelated) / (1 - self._unrelated)
        other_nouns = self._other_nouns(likeness[: len(self._nouns)], names, without)
        absent = [self.taxonomy.meaning(name) for name in without]
        unrelated = (likeness < SYNONYM).all(1) & ~self._relatives([*meanings, *absent])
        rivals = unrelated & self._is_added
        rivals[: len(self._nouns)] = unrelated[: len(self._nouns)] & other_nouns

        contains = containment(meanings, meanings)
        narrower = contains & ~contains.T
        kinds = self._kinds(meanings, narrower)
        relations = Relations(name_embeddings, name_labels, self._embeddings, kinds, rivals, unrelated)
        # A label such as "furniture" must not end the search between "chair" and "table".
        is_broad = torch.tensor([self.taxonomy.is_broad(meaning) for meaning in meanings])
        pools = contains & ~(narrower & is_broad[:, None])
        labels = PooledLabels([group[0] for group in groups], pools)
        return Concepts(labels, torch.cat([label_embeddings, self._noun_embeddings[other_nouns]]), relations)

    def _other_nouns(self, likeness: Tensor, names: Sequence[str], without: Sequence[str]) -> Tensor:
        """bool [nouns]: those that are neither much like a name, nor its last word ("chair" of "office chair")."""
        is_nearest = likeness == likeness.amax(0)
        unlike = (likeness < torch.where(is_nearest, NEAREST_SYNONYM, SYNONYM)).all(1)
        keys = [name_key(name) for name in names]
        covered = {*keys, *(key.split()[-1] for key in keys), *map(name_key, without)}
        return unlike & torch.tensor([noun not in covered for noun in self._nouns])

    def _relatives(self, meanings: Sequence[Meaning]) -> Tensor:
        """bool [W]: the things that are a kind of one of the meanings, or that one of them is a kind of."""
        broader = {name for meaning in meanings for lineage in meaning.lineages for name in lineage}
        is_broader = torch.tensor([name in broader for name in self._things])
        return is_broader | containment(meanings, self._meanings).any(0)

    def _kinds(self, meanings: Sequence[Meaning], narrower: Tensor) -> Tensor:
        """[K, W]: 1 for each thing that speaks for a label. It speaks only for the narrowest that it is a kind of."""
        kinds = containment(meanings, self._meanings).float()
        taken = narrower.float().to_sparse() @ kinds
        return kinds.masked_fill(taken > 0, 0)
