"""A model's own scores, with a stand-in's parts and what they leave unexplained."""

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from kgexplain.data.dataset import TEST, Dataset
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.intents import Intents
from kgexplain.models.ranking import blocks
from kgexplain.models.stand_in.model import StandIn
from kgexplain.models.terms import Pairs, Parts, Term, once

_scales: "WeakKeyDictionary[Histories, dict[Term, np.ndarray]]" = WeakKeyDictionary()


class Accounted(Model):
    """score = level + scale · the stand-in's score + unexplained, with a level and a scale for each user."""

    name = "accounted"
    summary = "Another model's scores, with its stand-in's reasons."

    def __init__(self, real: Model, stand_in: StandIn) -> None:
        super().__init__(real.data, real.config, None)
        self.real, self.stand_in, self.serves_newcomers = real, stand_in, real.serves_newcomers
        self._term = _Account(real, stand_in)

    def terms(self) -> dict[str, Term]:
        return {"account": self._term}

    def scores(self, histories: Histories) -> np.ndarray:
        return self.real.scores(histories)

    def histories(self, users: np.ndarray | None = None, split: int = TEST) -> Histories:
        return self.real.histories(users, split)

    @property
    def intents(self) -> Intents | None:
        return self.stand_in.intents

    @property
    def abilities(self) -> set[str]:
        return self.stand_in.abilities - ({"what_if"} - self.real.abilities)

    def without_facts(self, data: Dataset) -> Model:
        return (
            Accounted(self.real.without_facts(data), self.stand_in)
            if "facts" in self.real.abilities
            else self
        )


class _Account(Term):
    """Where the model gives no score, nothing is unexplained: the parts are the stand-in's estimate."""

    def __init__(self, real: Model, stand_in: StandIn) -> None:
        self.real, self.stand_in = real, stand_in

    @property
    def kinds(self) -> tuple[str, ...]:  # type: ignore[override]
        return *self.stand_in.kinds, "level", "unexplained"

    def scores(self, histories: Histories) -> np.ndarray:
        return self.real.scores(histories)

    def parts(self, pairs: Pairs) -> list[Parts]:
        level, score = self._measured(pairs)
        found = self._scaled(pairs, lambda term: term.parts(pairs))
        estimate = level + sum(np.bincount(parts.pair, parts.value, len(pairs)) for parts in found)
        rest = np.where(np.isfinite(score), score - estimate, 0)
        return [*found, Parts.whole("level", level), Parts.whole("unexplained", rest)]

    def paths(self, pairs: Pairs) -> list[Parts]:
        return self._scaled(pairs, lambda term: term.paths(pairs))

    def by_history(self, pairs: Pairs) -> list[Parts]:
        return self._scaled(pairs, lambda term: term.by_history(pairs))

    def by_fact(self, pairs: Pairs) -> list[Parts]:
        return self._scaled(pairs, lambda term: term.by_fact(pairs))

    def by_intent(self, pairs: Pairs) -> list[Parts]:
        return self._scaled(pairs, lambda term: term.by_intent(pairs))

    def _scaled(self, pairs: Pairs, view: Callable[[Term], list[Parts]]) -> list[Parts]:
        if self not in _scales.get(pairs.histories, {}):
            self._measured(pairs)
        scale = _scales[pairs.histories][self][pairs.row]
        found = (parts for term in self.stand_in.terms().values() for parts in view(term))
        return [replace(parts, value=parts.value * scale[parts.pair]) for parts in found]

    @once
    def _measured(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """[pairs] the level and the model's score. The histories' scales are kept too."""
        (level, scale), score = np.zeros((2, len(pairs.histories))), np.zeros(len(pairs))
        for rows, block in blocks(pairs.histories):
            theirs, linked = self.real.scores(block), self.stand_in.linked
            level[rows], scale[rows] = _matched(theirs, linked.scores(block))
            if self.real.is_lists:  # the average item is not listed, so it lies below the last that is
                last = theirs.min(1, where=np.isfinite(theirs), initial=np.inf)
                typical = scale[rows] * linked.typical * linked.following(block)
                level[rows] = np.minimum(level[rows], last + typical)
            here = (pairs.row >= rows.start) & (pairs.row < rows.stop)
            score[here] = theirs[pairs.row[here] - rows.start, pairs.item[here]]
        _scales.setdefault(pairs.histories, {})[self] = scale
        return level[pairs.row], score


def _matched(theirs: np.ndarray, ours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level and scale that give `ours` the mean and spread of `theirs`, over the items with a score.

    A user without any score keeps the stand-in's own. With one score, or all alike, nothing is explained.
    """
    scored = np.isfinite(theirs)
    count = scored.sum(1)
    means, spreads = [], []
    for side in theirs, ours:
        means.append(side.sum(1, float, where=scored) / count.clip(min=1))
        spreads.append(
            np.sqrt(np.square(side - means[-1].astype(np.float32)[:, None]).sum(1, float, where=scored))
        )
    scale = np.divide(spreads[0], spreads[1], out=1.0 * (count == 0), where=spreads[1] > 1e-9)
    return np.where(scale > 0, means[0] - scale * means[1], 0), scale
