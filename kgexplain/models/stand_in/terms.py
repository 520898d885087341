"""The terms that a stand-in adds to the grounded model's paths and tastes."""

import numpy as np
import torch
from scipy.sparse import csr_array

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import all_dots
from kgexplain.models.grounded.habits import repeat_strengths, standings_of
from kgexplain.models.grounded.terms import PathTerm, TasteTerm
from kgexplain.models.histories import Histories
from kgexplain.models.stand_in.state import Links
from kgexplain.models.stand_in.weighing import Weighing
from kgexplain.models.terms import Pairs, Parts, Term, once
from kgexplain.ops import sparse

_ENTRIES_AT_ONCE = 32_768


class Linked:
    """The stand-in's scores, which need no graph.

    The average user's scores are split in two: what the number of an item's likes predicts, which is
    popularity, and the rest. Popularity counts from that of a typical liked item: from the average item
    of a long tail, it would be the first reason for everything.
    """

    def __init__(self, source: Dataset, data: Dataset, links: Links) -> None:
        self.links, self.weighing = links, Weighing(source, links.manner, links.target)
        self._standings = standings_of(Histories.stored(data)) if data.repeats else None
        predicted = _by_popularity(links.target[:, 0], data.popularity)
        self.typical = float(np.average(predicted, weights=data.popularity + 1e-9))
        self.popularity = predicted - np.float32(self.typical)
        self.target = links.target.copy()
        self.target[:, 0] -= predicted

    def following(self, histories: Histories) -> np.ndarray:
        """[n] how far each user follows the average one."""
        return self.weighing(histories) @ self.links.source[:, 0] + np.float32(self.links.bias)

    def scores(self, histories: Histories) -> np.ndarray:
        places = sparse.times(self.weighing(histories), self.links.source)
        places[:, 0] += self.links.bias
        scores = all_dots(torch.from_numpy(places), torch.from_numpy(self.links.target))
        scores -= np.float32(self.typical) * places[:, :1]
        again = self.again(histories, self.links.again)
        scores[sparse.rows_of(again), again.indices] += again.data
        return scores

    def personal(self, histories: Histories) -> np.ndarray:
        """[n, items] the sum of the links, without popularity."""
        places = sparse.times(self.weighing(histories), self.links.source)
        return all_dots(torch.from_numpy(places), torch.from_numpy(self.target))

    def again(self, histories: Histories, weights: np.ndarray) -> csr_array:
        if self._standings is None or not weights.any():
            return csr_array(histories.liked.shape, dtype=np.float32)
        return repeat_strengths(self.weighing.narrowed(histories), weights, self._standings)


class StandingTerm(Term):
    """An item's popularity, times how far this user follows that; and what else it gets for everybody."""

    kinds = "popularity", "favoured"

    def __init__(self, linked: Linked) -> None:
        self.linked, self.standing = linked, linked.popularity
        self.favour = np.float32(linked.links.bias) * linked.target[:, 0]

    def scores(self, histories: Histories) -> np.ndarray:
        return np.outer(self.linked.following(histories), self.standing) + self.favour

    def parts(self, pairs: Pairs) -> list[Parts]:
        popularity = self.linked.following(pairs.histories)[pairs.row] * self.standing[pairs.item]
        return [Parts.whole("popularity", popularity), Parts.whole("favoured", self.favour[pairs.item])]

    def by_history(self, pairs: Pairs) -> list[Parts]:
        pair, source, weight = pairs.sources(self.linked.weighing(pairs.histories))
        values = weight * self.linked.links.source[source, 0] * self.standing[pairs.item[pair]]
        return [Parts("popularity", pair, values, source)]


class RemainderTerm(Term):
    """Each history item's link to the item, less what paths and tastes account for of it."""

    on_paths = True

    def __init__(self, linked: Linked, paths: PathTerm, tastes: TasteTerm | None) -> None:
        self.linked, self.of_paths, self.of_tastes = linked, paths, tastes
        self.kinds = ("together", "again", *["dislike"] * bool(linked.links.manner.dislike))

    def scores(self, histories: Histories) -> np.ndarray:
        scores = self.linked.personal(histories) + self.linked.again(histories, self.linked.links.again)
        for term in filter(None, (self.of_paths, self.of_tastes)):
            scores = term.add_scores(histories, -1.0, scores)
        return scores

    @once
    def parts(self, pairs: Pairs) -> list[Parts]:
        links, histories = self.linked.links, pairs.histories
        pair, source, weight = pairs.sources(self.linked.weighing(histories))
        item, values = pairs.item[pair], np.empty(len(pair))
        for start in range(0, len(pair), _ENTRIES_AT_ONCE):
            at = slice(start, start + _ENTRIES_AT_ONCE)
            values[at] = np.einsum("ek,ek->e", links.source[source[at]], self.linked.target[item[at]])
        liked, own = sparse.look_up(histories.liked, pairs.row[pair], source) > 0, source == item
        raising = liked & (weight > 0)
        values -= (raising & ~own) * self._along_paths(pairs)
        values *= weight
        if self.of_tastes is not None:
            values[raising] -= self.of_tastes.by_history(pairs)[0].value
        again = sparse.look_up(self.linked.again(histories, links.again), pairs.row, pairs.item)
        again = again + np.bincount(pair[own], values[own], len(pairs))
        found = [Parts("again", some := np.flatnonzero(again), again[some], pairs.item[some])]
        for kind, mask in ("together", liked & ~own), ("dislike", ~liked & ~own):
            found += [Parts(kind, pair[mask], values[mask], source[mask])] * (kind in self.kinds)
        return found

    def paths(self, pairs: Pairs) -> list[Parts]:
        return [] if pairs.only is not None else self.parts(pairs)[1:]

    def by_history(self, pairs: Pairs) -> list[Parts]:
        return self.parts(pairs)

    def by_fact(self, pairs: Pairs) -> list[Parts]:
        return []

    def by_intent(self, pairs: Pairs) -> list[Parts]:
        return []

    def _along_paths(self, pairs: Pairs) -> np.ndarray:
        """For each pair and history item, the weight of all paths between the two items."""
        weights, target = self.of_paths.weights, self.of_paths.weights.target[pairs.item]
        gates = self.of_paths.intents.relation_gates(pairs.histories)
        at = pairs.row[sparse.rows_of(target)], weights.slot_group[target.indices]
        sources = self.linked.weighing(pairs.histories)[pairs.row]
        return sparse.dots_at(sources, sparse.with_values(target, target.data * gates[at]), weights.source)


def _by_popularity(values: np.ndarray, likes: np.ndarray) -> np.ndarray:
    """[items] a cubic in the logarithm of the likes, fitted with more weight on items that have many."""
    powers, root = np.vander(np.log1p(likes), 4), (likes + 1.0) ** 0.25
    return (powers @ np.linalg.lstsq(powers * root[:, None], values * root, rcond=None)[0]).astype(np.float32)
