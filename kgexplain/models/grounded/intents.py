"""Grounded intents: following a relation, a taste or a habit. β is read from the history."""

import re
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import softmax

from kgexplain.data.dataset import Dataset
from kgexplain.models.grounded.evidence import Evidence
from kgexplain.models.grounded.facts import FAN, PATH_APPEAL
from kgexplain.models.grounded.paths import PathWeights, Slots
from kgexplain.models.grounded.recency import Reading
from kgexplain.models.grounded.state import Grounding
from kgexplain.models.grounded.tastes import Membership
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.intents import Intents, Leaders
from kgexplain.ops import sparse

HABITS = {"popularity": "what is popular", "again": "the same again", "followed": "what comes next"}
_DOUBT = 2.0  # items of the usual kind that are added to every history
MOST_RELATION_INTENTS = 8
_LEAST_TRAFFIC = 0.005
_SAMPLE = 600  # users
_NAME_LENGTH = 48
_CODE = re.compile(r"\d{5}|^\w?\d+$|^\d[\d. /]*\w{0,3}$")  # such as Book104007894, M544 and 12 OZ

_betas: "WeakKeyDictionary[Histories, WeakKeyDictionary[GroundedIntents, np.ndarray]]" = WeakKeyDictionary()


class GroundedIntents(Intents):
    """β has a fixed mass for the relations and for the tastes, shared out by the history, and one for each
    habit, scaled by how strongly the history shows it. A term is scaled by its intents' β over that mass.
    """

    def __init__(
        self, grounding: Grounding, paths: PathWeights, tastes: Membership, reading: Reading, shown: bool
    ) -> None:
        super().__init__(paths.graph.data)
        self.grounding, self.slots, self.tastes, self.reading = grounding, paths.slots, tastes, reading
        self.slot_weight, self.shown = paths.slot_weight, shown
        followed = len(grounding.attention)
        self.relations, self.of_tastes = slice(0, followed), slice(followed, followed + tastes.count)
        present = [habit for habit, mass in zip(HABITS, grounding.mass[2:], strict=True) if mass]
        self.habits = {habit: self.of_tastes.stop + place for place, habit in enumerate(present)}

    @property
    def kinds(self) -> list[str]:
        return (
            ["relation"] * self.relations.stop + ["taste"] * self.tastes.count + ["habit"] * len(self.habits)
        )

    @cached_property
    def alpha(self) -> np.ndarray:
        """A taste's is what each relation's facts add to its items. A habit prefers no relation."""
        n_relations = len(self.data.relations)
        tastes = np.array(
            [np.bincount(self.slots.relation, facts, n_relations) for facts in self._taste_facts.T]
        )
        rest = (
            np.concatenate(
                [tastes.reshape(self.tastes.count, n_relations), np.zeros((len(self.habits), n_relations))]
            )
            + 1e-12
        )
        return np.concatenate([self.grounding.alpha, rest / rest.sum(1, keepdims=True)], dtype=np.float32)

    @property
    def vectors(self) -> np.ndarray:
        """What each intent holds of the facts; each habit has a direction of its own."""
        facts = np.concatenate([self._relation_facts, self._taste_facts], 1).T
        facts = facts[:, np.argsort(-facts.max(0), kind="stable")[:256]]
        found = np.pad(facts, (0, len(self.habits)))
        found[len(facts) :, facts.shape[1] :] = np.eye(len(self.habits))
        return found.astype(np.float32)

    def own_beta(self, histories: Histories) -> np.ndarray:
        if self in (known := _betas.setdefault(histories, WeakKeyDictionary())):
            return known[self]
        grounding, evidence = self.grounding, self._evidence_of(histories) @ self.grounding.attention.T
        followed = (
            softmax(grounding.sharpness * evidence, 1) if grounding.sharpness else _drawn(grounding, evidence)
        )
        blocks = [grounding.mass[0] * followed]
        if self.tastes.count:
            held = sparse.times(self.reading(histories), self.tastes.of_items) + 1e-6 * self._taste_sizes
            blocks.append(grounding.mass[1] * held / held.sum(1, keepdims=True))
        if self.habits:
            habits = grounding.mass[2:] * _habit_strengths(self.data, histories) / grounding.habit_usual
            blocks.append(habits[:, grounding.mass[2:] > 0])
        beta = np.concatenate(blocks, 1)
        return known.setdefault(self, (beta / beta.sum(1, keepdims=True)).astype(np.float32))

    def relation_gates(self, histories: Histories) -> np.ndarray:
        """[n, groups] what multiplies the paths of each group of relations."""
        grounding = self.grounding
        held = self.beta(histories)[:, self.relations] @ grounding.attention / grounding.mass[0]
        return (held**grounding.power * grounding.scale).astype(np.float32)

    def taste_gates(self, histories: Histories) -> np.ndarray:
        """[n, tastes] the history's share in each."""
        return self.beta(histories)[:, self.of_tastes] / np.float32(self.grounding.mass[1] or 1)

    def habit_gate(self, histories: Histories, habit: str) -> np.ndarray:
        """[n]; 1 for the usual user, and for all where the habit is no intent."""
        if habit not in self.habits:
            return np.ones(len(histories))
        usual = self.grounding.mass[2 + list(HABITS).index(habit)]
        return self.beta(histories)[:, self.habits[habit]] / usual

    def shares(self, histories: Histories) -> np.ndarray:
        """[n, groups] how the history's items are shared out among the relations."""
        return _shares(self._evidence.counts(histories.liked, self.grounding.prior), self.grounding.usual)

    @cached_property
    def names(self) -> list[str]:
        """Such as "1 · directed by", "7 · Horror, Thriller" and "19 · habit: what is popular"."""
        labels = [self.relation_label(alpha) for alpha in self.grounding.alpha]
        labels += [self._taste_label(facts) for facts in self._taste_facts.T]
        labels += [f"habit: {HABITS[habit]}" for habit in self.habits]
        return [f"{number} · {label}" for number, label in enumerate(labels, start=1)]

    def leaders(self, intent: int, count: int = 8) -> Leaders:
        popularity, kind = self.data.popularity.astype(float), self.kinds[intent]
        if kind == "habit":
            facts, items = (
                np.zeros(len(self.slots)),
                self._habit_items(list(self.habits)[intent - self.of_tastes.stop]),
            )
        elif kind == "taste":
            taste = intent - self.of_tastes.start
            facts, items = (
                self._taste_facts[:, taste],
                self.tastes.of_items[:, taste] ** 2 * np.sqrt(popularity),
            )
        else:
            facts = self._relation_facts[:, intent]
            items = self.slots.members @ (facts / self.slots.mass(popularity + 1)) * popularity
        slots, best = (np.argsort(-values, kind="stable")[:count] for values in (facts, items))
        slots = slots[facts[slots] > 0]
        return Leaders(
            self.slots.relation[slots], self.slots.node[slots], facts[slots], best[items[best] > 0]
        )

    def _taste_label(self, facts: np.ndarray) -> str:
        """Up to three entities that weigh much here and little in other tastes. Codes are a last resort."""
        marks = facts * facts / (self._taste_facts.sum(1) + 1e-12)
        best = np.argsort(-marks, kind="stable")[:30]
        names = map(str, self.slots.graph.node_names[self.slots.node[best]])
        marked = [
            (mark / (30 if _CODE.search(name) else 1), name)
            for mark, name in zip(marks[best], names, strict=True)
        ]
        marked.sort(reverse=True)
        words = list(dict.fromkeys(name for mark, name in marked[:3] if mark >= marked[0][0] / 4))
        while len(words) > 1 and len(", ".join(words)) > _NAME_LENGTH:
            words.pop()
        return ", ".join(words)

    def _habit_items(self, habit: str) -> np.ndarray:
        data = self.data
        if habit == "again":
            return (
                np.bincount(data.item[data.history & (data.weight > 0)], minlength=len(data.items))
                - data.popularity
            )
        return data.popularity * (habit == "popularity")

    def _evidence_of(self, histories: Histories) -> np.ndarray:
        stored, users = self.grounding.evidence, histories.users
        if not histories.edited and (users != VISITOR).all():
            return stored[users]
        shares = self.shares(histories)
        if self.grounding.sharpness:  # format 1 measured in another way, so an edit moves it by the change
            known = np.flatnonzero(users != VISITOR)
            shares[known] += stored[users[known]] - self.shares(Histories.stored(self.data, users[known]))
        return shares

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.slots, self.grounding.group)

    @cached_property
    def _taste_sizes(self) -> np.ndarray:
        sizes = (self.data.popularity + 1.0) @ self.tastes.of_items + 1e-9
        return sizes / sizes.sum()

    @cached_property
    def _taste_facts(self) -> np.ndarray:
        """[slots, tastes] each fact's share in the likes of each taste's items."""
        tastes = self.tastes
        each = (
            (self.data.popularity / tastes.tastes.length)[:, None] * tastes.of_items / (tastes.reach + 1e-12)
        )
        facts = sparse.times(self.slots.members.T.tocsr(), each) * tastes.by_slot
        return facts / (facts.sum(0) + 1e-12)

    @cached_property
    def _relation_facts(self) -> np.ndarray:
        """[slots, relation intents] each fact's share in the weight of each intent's paths."""
        groups = self.grounding.group[self.slots.relation]
        facts = path_traffic(self.slots, self.slot_weight)[:, None] * self.grounding.attention.T[groups]
        return facts / (facts.sum(0) + 1e-12)


def path_traffic(slots: Slots, weight: np.ndarray) -> np.ndarray:
    """[slots] about how much each slot's paths add to all scores."""
    popularity = slots.graph.data.popularity.astype(float)
    likes = popularity[slots.graph.source[: len(slots.of_edge)]]
    leaving, arriving = likes * slots.degree**-FAN, likes**PATH_APPEAL * slots.degree**-0.5
    out, back, own = (
        np.bincount(slots.of_edge, each, len(slots)) for each in (leaving, arriving, leaving * arriving)
    )
    direct = np.append(popularity, 0)[np.minimum(slots.node, len(popularity))]
    return weight * ((out + direct) * back - own).clip(min=0)


def ground(slots: Slots, weight: np.ndarray, count: int | None, rng: np.random.Generator) -> Grounding:
    """The relations whose paths weigh most get an intent each, and the others share the last.

    There are `count` intents, or else as many as have any weight, up to MOST_RELATION_INTENTS.
    """
    data, n_relations = slots.graph.data, slots.graph.n_relations
    traffic = np.bincount(slots.relation, path_traffic(slots, weight), n_relations) + 1e-30
    useful = np.count_nonzero(traffic >= _LEAST_TRAFFIC * traffic.sum())
    if count is None:
        rest = np.sort(traffic)[: n_relations - useful].sum() >= _LEAST_TRAFFIC * traffic.sum()
        count = min(useful + rest, MOST_RELATION_INTENTS)
    count = max(min(count, n_relations), 1)
    group = np.minimum(np.argsort(np.argsort(-traffic, kind="stable")), count - 1)
    alpha = (group == np.arange(count)[:, None]) * traffic
    sample = Histories.stored(data, rng.permutation(np.flatnonzero(np.diff(data.train.indptr)))[:_SAMPLE])
    evidence = Evidence(slots, group)
    prior = evidence.prior(sample.liked, count)
    usual = evidence.counts(sample.liked, prior).T @ (1 / np.diff(sample.liked.indptr)) + 1e-3 * len(sample)
    unread = Grounding(
        group=group,
        attention=np.eye(count, dtype=np.float32),
        alpha=alpha / alpha.sum(1, keepdims=True).clip(min=1e-300),
        prior=prior,
        usual=usual / usual.sum(),
        evidence=np.zeros(0),
        sharpness=0.0,
        traffic=np.bincount(group, traffic, count) / traffic.sum() if n_relations else np.ones(1),
        personal=0.0,
        power=1.0,
        scale=np.ones(count),
        mass=np.array([1.0, 1, 0, 0, 0]),
        habit_usual=np.ones(len(HABITS)),
    )
    return read_everyone(slots, unread)


def read_everyone(slots: Slots, grounding: Grounding) -> Grounding:
    """With the evidence of the stored histories, and gates that are 1 on average."""
    data = slots.graph.data
    histories = Histories.stored(data)
    counts = Evidence(slots, grounding.group).counts(histories.liked, grounding.prior)
    habits = _habit_strengths(data, histories)[np.diff(histories.liked.indptr) > 0].mean(0)
    read = replace(grounding, evidence=_shares(counts, grounding.usual), habit_usual=habits)
    return with_gates(read, grounding.personal, grounding.power)


def with_gates(grounding: Grounding, personal: float, power: float) -> Grounding:
    changed = replace(grounding, personal=personal, power=power)
    return replace(changed, scale=1 / (_drawn(changed, grounding.evidence) ** power).mean(0, dtype=float))


def _drawn(grounding: Grounding, evidence: np.ndarray) -> np.ndarray:
    return grounding.personal * evidence + (1 - grounding.personal) * grounding.traffic


def _shares(counts: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Squared, so that a history's main relation stands out."""
    counts = (counts + _DOUBT / 2 * usual) ** 2
    return (counts / counts.sum(1, keepdims=True)).astype(np.float32)


def _habit_strengths(data: Dataset, histories: Histories) -> np.ndarray:
    """[n, habits]: the items' mean root popularity, the share of repeats, and the same for everybody."""
    liked, root = histories.liked.sign(), np.sqrt(data.popularity + 1.0)
    items, events = liked.sum(1), np.bincount(histories.row, histories.weight > 0, len(histories))
    popular = (liked @ root + _DOUBT * np.average(root, weights=root**2)) / (items + _DOUBT)
    again = (events - items + _DOUBT) / (events + 4 * _DOUBT)
    return np.column_stack([popular, again, np.ones(len(histories))])
