"""Training the grounded model: facts first, then liked together, then how much time and habits count."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Judge, summed_scores
from kgexplain.models.grounded.assembly import Assembly
from kgexplain.models.grounded.facts import (
    DAMPING,
    Kernel,
    damped_popularity,
    estimated_popularity,
    fit_facts,
)
from kgexplain.models.grounded.habits import disliked_alike, followed_by, standings_of
from kgexplain.models.grounded.intents import HABITS, ground, read_everyone, with_gates
from kgexplain.models.grounded.paths import Slots
from kgexplain.models.grounded.recency import FLAT, HALF_LIVES, Reading
from kgexplain.models.grounded.state import FactFit, Learned, Mixture, Tastes
from kgexplain.models.grounded.tastes import find_tastes, no_tastes
from kgexplain.models.grounded.timing import Shortlists, moments_of
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import Scorer, top_k
from kgexplain.models.terms import Term
from kgexplain.models.together import EXACT_ITEMS, LikedTogether, Recipe

TASTES = 14
RECIPE = Recipe(dropout=1.0, damping=DAMPING, smoothing=0.05, kinship=0.18, levelling=0.07, tuned_items=1800)
LENGTH_POWER = 0.5
NOTHING = Mixture(0 * FLAT, 0 * FLAT, np.zeros((3, 2)), 0.0, 0.0, LENGTH_POWER)
_FEWEST_MOMENTS = 30
_LEAST_SHARE = 0.015  # of the top scores, below which a taste or habit is not worth naming
_LEAST_MASS = 0.05
_DISLIKE_WEIGHTS, _DISLIKE_COST = (1.0, 0.4, 0.15), 0.995
_CLEAR_GAIN = 1.004
_GATES = (0.1, 1.0), (0.98, 0.4)  # how far β follows the evidence, and the gates' power
_NEW_ITEM_TRUST = 0.9
_MOSTLY_FACTS, _MOST_BY_FACTS, _HELD_BACK = 0.55, 0.8, 0.7
_ITEMS_A_TASTE = 20


def fit(
    slots: Slots,
    judge: Judge,
    rng: np.random.Generator,
    intents: int | None,
    graph_first: float | None,
    penalty: float | None,
) -> Learned:
    """With `intents` intents as far as the graph allows, none of them a habit; or with those found."""
    data, together = slots.graph.data, LikedTogether(RECIPE)
    histories = Histories.stored(data)
    relations = None if intents is None else max(min(-(-intents // 2), len(data.relations)), 1)
    count = usual_tastes(data) if intents is None else intents - (relations or 0)
    judge.report("Finding tastes")
    tastes = find_tastes(slots, histories.liked, damped_popularity(histories.liked), count, rng)
    judge.report("Weighing the graph's paths")
    facts = _facts(slots, tastes).scaled(graph_first or 1)
    together.tune(histories.liked, judge, penalty, _kernel(slots, facts))
    judge.report("Reading each user's intents")
    mass = np.array([1.0, bool(tastes.gain.size), 0, 0, 0])
    learned = Learned(
        facts=facts,
        together=together.matrix,
        penalty=float(together.penalty),
        graph_first=graph_first or 1,
        smoothed=1.0,
        followed=_empty(data),
        followed_by_facts=0.0,
        disliked=disliked_alike(histories),
        standings=standings_of(histories),
        grounding=replace(ground(slots, facts.paths.weight, relations, rng), mass=mass / mass.sum()),
        mixture=replace(NOTHING, likes=FLAT),
    )
    if graph_first is None and len(data.items) <= EXACT_ITEMS:
        learned = _balanced(slots, learned, judge)
    if data.timestamp is not None:
        judge.report("Counting what follows what")
        learned = _with_followed(slots, learned)
    if data.timestamp is not None or data.repeats:
        judge.report("Choosing how much recent events and habits count")
        mass = (
            np.array([0.15, 0.1, 0.1, 0.5 * data.repeats, 0.15])
            if intents is None
            else learned.grounding.mass
        )
        gated = replace(learned, grounding=replace(learned.grounding, mass=mass / mass.sum()))
        learned = replace(learned, mixture=_timed(Assembly(slots, gated), rng))
    learned = _measured(Assembly(slots, learned), keep_intents=intents is not None)
    judge.report("Choosing how much intents and dislikes count")
    return _with_new_items(slots, _chosen(slots, learned, judge))


def refit(slots: Slots, learned: Learned) -> Learned:
    """On the rows of another view. The intents, the penalty and the mixture stay."""
    histories = Histories.stored(slots.graph.data)
    if not histories.liked.nnz:  # later dislikes overruled every like
        return learned
    learned = replace(
        _with_facts(slots, learned, _facts(slots, learned.facts.tastes).scaled(learned.graph_first)),
        disliked=disliked_alike(histories),
        standings=standings_of(histories),
        grounding=read_everyone(slots, learned.grounding),
    )
    return _with_new_items(
        slots, _with_followed(slots, learned) if learned.mixture.followed.any() else learned
    )


def usual_tastes(data: Dataset) -> int:
    return min(TASTES, len(data.items) // _ITEMS_A_TASTE)


def sample_of(data: Dataset) -> Histories:
    active = np.flatnonzero(np.diff(data.train.indptr))
    return Histories.stored(data, active[:: -(-len(active) // 128)])


def _facts(slots: Slots, tastes: Tastes) -> FactFit:
    data = slots.graph.data
    new = np.bincount(data.item[data.history], minlength=len(data.items)) == 0
    return fit_facts(slots, Histories.stored(data).liked, tastes, new)


def _kernel(slots: Slots, facts: FactFit) -> Kernel:
    return Kernel(slots, facts.scaled(~facts.paths.new))


def _with_facts(slots: Slots, learned: Learned, facts: FactFit) -> Learned:
    together = LikedTogether(RECIPE if learned.smoothed else replace(RECIPE, smoothing=0.0))
    together.fit(Histories.stored(slots.graph.data).liked, learned.penalty, _kernel(slots, facts))
    return replace(learned, facts=facts, together=together.matrix)


def _with_followed(slots: Slots, learned: Learned) -> Learned:
    data = slots.graph.data
    rest, share = _kernel(slots, learned.facts).take_from(
        followed_by(Histories.stored(data)), data.popularity
    )
    return replace(learned, followed=rest, followed_by_facts=share)


def _balanced(slots: Slots, learned: Learned, judge: Judge) -> Learned:
    """Where facts take most of the top scores, validation may leave liked together unsmoothed, as there can
    be little but noise to smooth. Where they take nearly all, it may cut their share.
    """
    sizes = _sizes(Assembly(slots, learned))
    by_facts, options = 1 - sizes["together"] / (sum(sizes.values()) or 1), [learned]
    if by_facts > _MOST_BY_FACTS:
        less = learned.facts.scaled(_HELD_BACK)
        options.append(_with_facts(slots, replace(learned, graph_first=_HELD_BACK), less))
    if by_facts > _MOSTLY_FACTS:
        options.append(_with_facts(slots, replace(learned, smoothed=0.0), learned.facts))
    if len(options) == 1:
        return learned
    return max(options, key=lambda option: judge(_scorer(Assembly(slots, option).terms)))


def _timed(assembly: Assembly, rng: np.random.Generator) -> Mixture:
    """One weight for each recency curve of the likes and of followed by, for lately, and for again."""
    data, curves = assembly.slots.graph.data, np.eye(len(HALF_LIVES))
    units = [replace(NOTHING, likes=FLAT)]
    if data.timestamp is not None:
        units += [replace(NOTHING, likes=curve) for curve in curves[1:-1]]
        units += [replace(NOTHING, followed=curve) for curve in curves[:-1]] + [replace(NOTHING, lately=1.0)]
    if data.repeats:
        again = np.eye(NOTHING.again.size).reshape(-1, *NOTHING.again.shape)
        units += [replace(NOTHING, again=unit) for unit in (again[-2:] if data.timestamp is None else again)]

    def for_each_like(unit: Mixture) -> Scorer:
        scorer, size = _scorer(assembly.terms_under(unit)), Reading(FLAT, LENGTH_POWER).size
        return lambda histories: (
            scorer(histories) / size(histories).clip(min=1e-3)[:, None].astype(np.float32)
        )

    moments = moments_of(data, rng)
    lists = Shortlists.of(moments, [*map(for_each_like, units)]) if len(moments.histories) else None
    if lists is None or len(lists.liked) < _FEWEST_MOMENTS:
        return units[0].plus(units[-2].times(0.1)) if data.repeats else units[0]
    weights, mixture = lists.fit(least=0.05 * (np.arange(len(units)) == 0)), NOTHING
    weights[0] = weights[0] or 1.0
    for unit, weight in zip(units, weights, strict=True):
        mixture = mixture.plus(unit.times(weight))
    return mixture


def _measured(assembly: Assembly, keep_intents: bool) -> Learned:
    """Scale the top scores to about 1, drop what hardly counts, and give the intents their share as mass."""
    learned, sizes, data = assembly.learned, _sizes(assembly), assembly.slots.graph.data
    total = sum(sizes.values()) or 1.0
    shares = {name: size / total for name, size in sizes.items() if size >= _LEAST_SHARE * total}
    mixture, facts = learned.mixture.times(1 / total), learned.facts
    if "followed" not in shares:
        mixture, learned = replace(mixture, followed=0 * FLAT), replace(learned, followed=_empty(data))
    if not keep_intents and sizes.get("tastes", 0) < _LEAST_SHARE * sizes["graph"]:
        facts = replace(facts, tastes=no_tastes(len(data.items)))
    graph, tastes = (max(shares.get(name, 0), _LEAST_MASS) for name in ("graph", "tastes"))
    habits = [0 if keep_intents else shares.get(habit, 0) for habit in HABITS]
    mass = np.array([graph, tastes * bool(facts.tastes.gain.size), *habits])
    return replace(
        learned, facts=facts, mixture=mixture, grounding=replace(learned.grounding, mass=mass / mass.sum())
    )


def _chosen(slots: Slots, learned: Learned, judge: Judge) -> Learned:
    """β follows each history's relations fully only if validation prefers that, and dislikes count as
    much as they can at next to no cost.
    """
    options = [replace(learned, grounding=with_gates(learned.grounding, *gates)) for gates in _GATES]
    learned = options[0]
    if len(learned.grounding.usual) > 1:
        terms = [Assembly(slots, option).terms for option in options]
        paths = [each.pop("graph").scores for each in terms]
        found = judge.of_mixtures([_scorer(terms[0]), *paths], np.array([[1, 1, 0], [1, 0, 1]]))
        learned = options[int(found[1] > _CLEAR_GAIN * found[0])]
    if learned.disliked.nnz:
        assembly, unit = Assembly(slots, learned), learned.mixture.likes.sum()
        scorers = [
            _scorer(terms) for terms in (assembly.terms, assembly.terms_under(replace(NOTHING, dislike=unit)))
        ]
        found = judge.of_mixtures(scorers, np.array([(1, weight) for weight in (*_DISLIKE_WEIGHTS, 0)]))
        place = min(int(np.argmax(found >= _DISLIKE_COST * found.max())), len(_DISLIKE_WEIGHTS) - 1)
        learned = replace(learned, mixture=replace(learned.mixture, dislike=unit * _DISLIKE_WEIGHTS[place]))
    return learned


def _with_new_items(slots: Slots, learned: Learned) -> Learned:
    """Scale new items' scores, so that they reach as high as those of old items as popular as they seem."""
    data, new = slots.graph.data, learned.facts.paths.new
    if not new.any():
        return learned
    sample, popularity = sample_of(data), damped_popularity(Histories.stored(data).liked)
    terms = Assembly(slots, learned).terms_under(replace(learned.mixture, again=NOTHING.again))
    scores = _scorer(terms)(sample).clip(min=0)
    old = np.flatnonzero(~new)[np.argsort(popularity[~new], kind="stable")]
    seeming = estimated_popularity(slots, popularity, new)[new]
    peers = old[(np.searchsorted(popularity[old], seeming)[:, None] + np.arange(-4, 4)).clip(0, len(old) - 1)]
    power = np.einsum("ui,ui->i", scores, scores, dtype=float)
    gain = _NEW_ITEM_TRUST * np.sqrt(power[peers].mean() / power[new].mean()) if power[new].any() else 1
    return replace(learned, facts=learned.facts.scaled(np.where(new, gain or 1, 1)))


def _sizes(assembly: Assembly) -> dict[str, float]:
    """Each term's mean absolute part of some users' top 10 scores."""
    sample = sample_of(assembly.slots.graph.data)
    scores = {name: term.scores(sample) for name, term in assembly.terms.items()}
    items = top_k(np.sum([*scores.values()], 0), sample.excluded, 10)[0]
    return {
        name: np.abs(np.take_along_axis(each, items, 1)).mean(dtype=float) for name, each in scores.items()
    }


def _scorer(terms: dict[str, Term]) -> Scorer:
    return partial(summed_scores, [(term, 1.0) for term in terms.values()])


def _empty(data: Dataset) -> csr_array:
    return csr_array((len(data.items),) * 2, dtype=np.float32)
