"""Fitting a stand-in: choose a recipe on some users, fit on more, and measure on those left out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import Model
from kgexplain.models.grounded.intents import ground
from kgexplain.models.grounded.paths import Slots
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import blocks, overlap, rank, top_k
from kgexplain.models.stand_in.credit import facts_by_item, first_facts
from kgexplain.models.stand_in.fidelity import TOP, reproduced
from kgexplain.models.stand_in.links import NO_AGAIN, choose_manner, fit_links
from kgexplain.models.stand_in.model import StandIn
from kgexplain.models.stand_in.state import Fitted, Links, Manner
from kgexplain.models.stand_in.targets import Targets, from_lists, from_scores
from kgexplain.models.stand_in.terms import Linked
from kgexplain.ops import sparse

Progress = Callable[[float, str], object]

LEFT_OUT, MOST_LEFT_OUT = 1 / 6, 1000
_TUNING, _MOST_TUNING = 1 / 6, 400
_TRIAL_CELLS, _FIT_CELLS, _FEWEST = 5_000_000, 300_000_000, 1500  # users × items
_TRIAL_PASSES, _LIST_WORK, _PASSES = 20, 800_000_000, (12, 120)
_LONGEST = 300  # of a list; later places count as unlisted
_CLEAR_GAIN = 0.005
_AGAIN_SIZES = 0.03, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0, 16.0, 64.0


@dataclass(frozen=True)
class _Recipe:
    rank: int
    penalty: float = 1.0
    hides_own: bool = True


def fit_stand_in(model: Model, source: Dataset, progress: Progress) -> Fitted:
    """`source` is the dataset as stored, with the splits that today's view has merged."""
    data, rng = model.data, np.random.default_rng(0)
    users = rng.permutation(np.flatnonzero(model.answers() & (np.diff(data.train.indptr) > 0)))
    left_out, users = np.split(users, [min(int(LEFT_OUT * len(users)), MOST_LEFT_OUT)])
    users = users[: max(_FIT_CELLS // len(data.items), _FEWEST)]
    if len(users):
        progress(0.0, "Choosing how to fit the stand-in")
        recipe = _chosen(model, source, users)
        progress(0.4, "Fitting the stand-in")
        targets = _targets(model, users, recipe, None)
        links = _links(model, source, targets, _manner(model, source, targets), recipe)
    else:
        nothing = np.zeros((len(data.items), 1), np.float32)
        links = Links(Manner(), nothing, nothing, 0.0, NO_AGAIN)
    progress(0.8, "Finding what the graph accounts for")
    linked, slots = Linked(source, data, links), Slots.of(model.graph)
    sample = Histories.stored(data, users if len(users) else None)
    facts = first_facts(slots, linked, sample, rng)
    shares = reproduced(model.scores, linked.scores, Histories.stored(data, left_out))
    grounding = ground(slots, facts.paths.weight, None, rng)
    fitted = Fitted(links, facts, grounding, users, shares[~np.isnan(shares)])
    return replace(fitted, facts=facts_by_item(StandIn(model, source, fitted), sample))


def _chosen(model: Model, source: Dataset, users: np.ndarray) -> _Recipe:
    """One setting at a time, each for as long as the top 10s of some further users clearly gain."""
    data, best = model.data, _Recipe(64 if model.is_lists else 128)
    tuning, trying = np.split(users, [min(int(_TUNING * len(users)), _MOST_TUNING)])
    if not len(tuning):
        return best
    trying, judged = trying[: max(_TRIAL_CELLS // len(data.items), _FEWEST)], Histories.stored(data, tuning)
    wanted, known = rank(model.scores, judged, TOP)[0], dict[_Recipe, tuple[Targets, Manner]]()

    def tried(recipe: _Recipe) -> float:
        if (key := replace(recipe, penalty=0)) not in known:
            targets = _targets(model, trying, recipe, _TRIAL_PASSES)
            known[key] = targets, next(iter(known.values()))[1] if known else _manner(model, source, targets)
        linked = Linked(source, data, _links(model, source, *known[key], recipe))
        return float(overlap(wanted, rank(linked.scores, judged, TOP)[0]).mean())

    most = tried(best)
    ladders: list[tuple[str, list]] = [("penalty", [0.25, 0.05])]
    if model.is_lists:
        ladders.insert(0, ("hides_own", [False] * data.repeats))
        ladders += [("rank", [32, 16]), ("rank", [128, 256])]
    elif next(iter(known.values()))[0].basis.shape[1] == best.rank:  # the scores may have more directions
        ladders += [("rank", [256, 512])]
    for setting, values in ladders:
        for recipe in [replace(best, **{setting: value}) for value in values]:
            if (share := tried(recipe)) < most + _CLEAR_GAIN:
                break
            best, most = recipe, share
    return best


def _targets(model: Model, users: np.ndarray, recipe: _Recipe, passes: int | None) -> Targets:
    histories = Histories.stored(model.data, users)
    if not model.is_lists:
        return from_scores(model, histories, recipe.rank)
    items = rank(model.scores, model.histories(users), _LONGEST)[0]
    row, place = np.nonzero(items >= 0)
    lengths = np.bincount(row)
    heights = np.log((lengths[row] + 2) / (place + 2))
    listed = csr_array((heights.astype(np.float32), (row, items[row, place])), histories.liked.shape)
    passes = passes or int(
        np.clip(_LIST_WORK * 64 // (recipe.rank * len(users) * histories.n_items), *_PASSES)
    )
    return from_lists(histories, listed, recipe.rank, passes, hides_own=recipe.hides_own)


def _manner(model: Model, source: Dataset, targets: Targets) -> Manner:
    return choose_manner(source, targets, not model.explains_itself and model.data is not source)


def _links(model: Model, source: Dataset, targets: Targets, manner: Manner, recipe: _Recipe) -> Links:
    """Where items come again, the links get the weights of repeats under which most is reproduced."""
    links = fit_links(source, targets, manner, recipe.penalty)
    if not model.data.repeats:
        return links
    _, sample = next(blocks(targets.histories[:256]))
    linked, wanted = Linked(source, model.data, links), rank(model.scores, sample, TOP)[0]
    plain, units = linked.scores(sample), np.eye(NO_AGAIN.size).reshape(-1, *NO_AGAIN.shape)[::2]
    strengths = [linked.again(sample, unit) for unit in units]

    def share(choice: tuple[int, float]) -> float:
        scores, again = plain.copy(), strengths[choice[0]]
        scores[sparse.rows_of(again), again.indices] += choice[1] * again.data
        return float(overlap(wanted, top_k(scores, sample.excluded, TOP)[0]).mean())

    unit, size = max([(0, 0.0), *product(range(len(units)), _AGAIN_SIZES)], key=share)
    return replace(links, again=size * units[unit])
