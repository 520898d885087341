"""Item-to-item "liked together" weights: EASE (Steck, WWW 2019), in blocks when items are many."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import torch
from scipy.sparse import csc_array, csr_array, diags_array
from torch import Tensor, nn

from kgexplain.models.base import Judge
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term, once
from kgexplain.ops import sparse

EXACT_ITEMS = 4096  # up to here, one block holds every item and every weight is kept
KEPT_WEIGHTS = 10_000_000
BLOCK_WORK = 6e10  # items × the block size squared, so that larger catalogues take smaller blocks
_BLOCK_SIZES = 768, 2560
_FEWEST_KEPT = 50  # per item, however many items there are
_FEWEST_USERS = 4  # in blocks, an item with fewer gets no weights, unless most items are like it
_PENALTY_STEP = 2.0
_RANK, _PASSES = 48, 5


class Explained(Protocol):
    """K, what other terms already add from one item to another."""

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """K[sources, targets], with 0 from an item to itself."""

    def against(self, sources: np.ndarray, targets: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """K[sources, targets]ᵀ @ matrix, with any value from an item to itself."""


class ItemTerm(Term):
    """Σ_j h_j M[j, i], for a sparse matrix M and history weights h."""

    on_paths = True

    @property
    def matrix(self) -> csr_array:
        raise NotImplementedError

    def read(self, histories: Histories) -> csr_array:
        """[histories, items] h."""
        return histories.liked

    def scores(self, histories: Histories) -> np.ndarray:
        return self.add_scores(histories, 1.0, None)

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        return sparse.product(weight * self.read(histories), self.matrix, onto)

    @once
    def parts(self, pairs: Pairs) -> list[Parts]:
        pair, source, weight = pairs.sources(self.read(pairs.histories))
        values = weight * sparse.look_up(self.matrix, source, pairs.item[pair])
        return [Parts(self.kinds[0], pair, values, source)]

    def check(self, n_items: int) -> None:
        self.matrix.check_format(full_check=True)
        if self.matrix.shape != (n_items, n_items):
            raise ValueError("item-to-item weights of another size")


class ItemWeights(nn.Module):
    """A square sparse matrix, held in a model's state."""

    starts: Tensor
    columns: Tensor
    values: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("starts", "columns", "values"):
            self.register_buffer(name, torch.zeros(1))

    @property
    def matrix(self) -> csr_array:
        values, columns, starts = (part.cpu().numpy() for part in (self.values, self.columns, self.starts))
        return csr_array((values, columns, starts), shape=(len(starts) - 1,) * 2)

    def hold(self, matrix: csr_array) -> None:
        self.starts, self.columns, self.values = map(torch.from_numpy, sparse.arrays(matrix))


@dataclass(frozen=True)
class Recipe:
    """How B departs from plain EASE, which has none of this."""

    dropout: float = 0.0  # each item's penalty grows by this multiple of its popularity
    damping: float = 0.0  # a user weighs |N_u|^−damping
    smoothing: float = 0.0  # the weight of a low-rank copy of the Gram matrix
    kinship: float = 0.0  # that of two items' cosine in its directions
    levelling: float = 0.0  # the weights onto an item are multiplied by its popularity^−levelling
    tuned_items: int = EXACT_ITEMS  # λ is tuned among this many, the most popular


class LikedTogether(ItemWeights, ItemTerm):
    """B, where B[j, i] is what having liked j adds to the score of i, and B[i, i] = 0.

    Column i is the ridge regression of item i on the other items of its block: B = −P / diag(P), with
    P = (XᵀWX + Λ)⁻¹. Where other terms add K, the ridge pulls towards K, and B is what is left beside it.
    """

    kinds = ("together",)
    penalty: Tensor

    def __init__(self, recipe: Recipe | None = None) -> None:
        super().__init__()
        self.recipe = recipe or Recipe()
        self.register_buffer("penalty", torch.zeros(1))

    def tune(
        self, history: csr_array, judge: Judge, penalty: float | None, explained: Explained | None = None
    ) -> None:
        """Fit with λ = `penalty`, or else with the λ that validation likes best."""
        self.fit(history, penalty or self._best_penalty(history, judge), explained, judge.report)

    def fit(
        self,
        history: csr_array,
        penalty: float,
        explained: Explained | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        n_items, by_item = history.shape[1], _by_item(history, self.recipe.damping)
        popularity = (by_item * history.T).sum(1) + 1
        standing = popularity / np.average(popularity, weights=popularity**2)
        level = standing**-self.recipe.levelling
        level *= popularity > 1  # nothing leads to an item that nobody likes
        length = (history.nnz + 1) / (int(np.count_nonzero(np.diff(history.indptr))) + 1)
        smoothing = self.recipe.smoothing * length**0.3  # long histories suit the one, and short the other
        kinship = torch.from_numpy(self.recipe.kinship / max(length, 8) * standing**0.15).float()

        def onto(ridge: _Ridge, block: np.ndarray, wanted: int) -> Tensor:
            ends = block, block[:wanted]
            weights = ridge.weights(penalty, wanted, partial(explained.against, *ends) if explained else None)
            if self.recipe.smoothing:
                weights.addmm_(*ridge.low_rank(smoothing, kinship[block[:wanted]]))
                weights.fill_diagonal_(0)
            weights *= torch.from_numpy(level[block[:wanted]]).float()
            return weights.sub_(torch.from_numpy(explained.block(*ends))) if explained else weights

        if n_items <= EXACT_ITEMS:
            weights = onto(_remembered(history, self.recipe), np.arange(n_items), n_items)
            self.hold(_full(weights))
        else:
            self.hold(self._in_blocks(history, by_item, penalty, onto, report))
        self.penalty = torch.tensor([penalty], dtype=torch.float64)

    def _best_penalty(self, history: csr_array, judge: Judge) -> float:
        """Double or halve λ for as long as validation improves, among the most popular items."""
        head = np.sort(
            np.argsort(-history.sum(0), kind="stable")[: min(self.recipe.tuned_items, EXACT_ITEMS)]
        )
        history, scores = history[:, head], {}
        ridge = _remembered(history, self.recipe)

        def judged(penalty: float) -> float:
            if penalty not in scores:
                judge.report(f"Trying liked-together weights with a penalty of {penalty:,.0f}")
                weights = _full(ridge.weights(penalty, len(head)))

                def scorer(histories: Histories) -> np.ndarray:
                    if histories.n_items == len(head):
                        return sparse.product(histories.liked, weights)
                    found = np.zeros(histories.liked.shape, np.float32)
                    found[:, head] = sparse.product(histories.liked[:, head], weights)
                    return found

                scores[penalty] = judge(scorer)
            return scores[penalty]

        users = max(np.count_nonzero(np.diff(history.indptr)), 1)
        best = 0.75 * max(history.nnz / len(head), 2) * max(history.nnz / users, 4) ** 0.5
        for factor in (_PENALTY_STEP, 1 / _PENALTY_STEP):
            while len(scores) < 8 and judged(best * factor) > judged(best):
                best *= factor
        return best

    def _in_blocks(
        self,
        history: csr_array,
        by_item: csr_array,
        penalty: float,
        onto: Callable[["_Ridge", np.ndarray, int], Tensor],
        report: Callable[[str], None],
    ) -> csr_array:
        """Solve each group of alike items among its closest other items, and keep the largest weights."""
        n_items, users = history.shape[1], np.diff(by_item.indptr)
        liked = np.flatnonzero(users >= min(_FEWEST_USERS, np.sort(users)[-EXACT_ITEMS]))
        size = min(int(np.clip((BLOCK_WORK / n_items) ** 0.5, *_BLOCK_SIZES)), n_items)
        kept = min(max(KEPT_WEIGHTS // n_items, _FEWEST_KEPT), size)
        sources, values = np.zeros((n_items, kept), np.int32), np.zeros((n_items, kept), np.float32)
        damp, by_user = 1 / np.sqrt(by_item.sum(1) + penalty), history.T.tocsr()
        groups = list(_groups(_sketch(by_item, damp), liked, 2 * size // 3))
        for number, core in enumerate(groups, start=1):
            report(f"Solving liked-together weights, block {number} of {len(groups)}")
            closeness = damp * (by_item @ (by_item[core].T @ damp[core]))
            closeness[core] = -np.inf
            block = np.concatenate([core, np.argsort(-closeness, kind="stable")[: size - len(core)]])
            gram = sparse.product(by_item[block], by_user[block].T.tocsr())
            weights = onto(_Ridge(gram, self.recipe.dropout), block, len(core)).T.contiguous()
            largest = weights.abs().topk(kept, sorted=False).indices
            sources[core], values[core] = block[largest.numpy()], weights.gather(1, largest).numpy()
        starts = np.arange(n_items + 1, dtype=np.int32) * kept
        matrix = csc_array((values.ravel(), sources.ravel(), starts), shape=(n_items, n_items))
        matrix.eliminate_zeros()
        return matrix.tocsr()


class _Ridge:
    """One block's Gram matrix, with the last few inverses that were asked of it."""

    def __init__(self, gram: np.ndarray, dropout: float) -> None:
        self.gram, self.dropout = torch.from_numpy(gram), dropout
        self._inverses: dict[float, Tensor] = {}

    def weights(
        self, penalty: float, wanted: int, against: Callable[..., np.ndarray] | None = None
    ) -> Tensor:
        """[block, wanted]: argmin of ‖X − XB‖² + ‖Λ^½ (B − K)‖², with a zero diagonal. K's drops out."""
        # The last term keeps the system positive definite in float32, however small λ is.
        ridge = penalty + (self.dropout + 1e-5) * self.gram.diagonal()
        if (inverse := self._inverses.get(penalty)) is None:
            system = self.gram.clone()
            system.diagonal().add_(ridge)
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(system)).T
            self._inverses = dict([*self._inverses.items()][-2:]) | {penalty: inverse}
        columns = inverse[:, :wanted]
        if against is None:
            return (columns / -columns.diagonal()).fill_diagonal_(0)
        pulled = torch.from_numpy(against((ridge[:, None] * inverse).numpy())).T.contiguous()
        return pulled.addcmul_(columns, -(1 + pulled.diagonal()) / columns.diagonal()).fill_diagonal_(0)

    def low_rank(self, smoothing: float, kinship: Tensor) -> tuple[Tensor, Tensor]:
        """Two factors of [block, len(kinship)] weights, from the leading directions of the co-occurrences.

        They project a history onto those directions, and add the items' cosine in all but the first,
        which is popularity. That reaches rare items, of which the projection holds little.
        """
        own, wanted = self.gram.diagonal()[:, None], len(kinship)
        scale = (own + 1) ** 0.45
        start = np.random.default_rng(0).standard_normal((len(scale), min(_RANK, len(scale) // 8)))
        basis = torch.from_numpy(start).float()
        for _ in range(_PASSES):
            basis = basis / scale
            basis = torch.linalg.qr((self.gram @ basis - own * basis) / scale).Q
        basis = basis * (self.gram.sum(1, keepdim=True) > own)  # QR fills the rows of items that stand alone
        unit = nn.functional.normalize(basis[:, 1:], eps=1e-3)
        targets = smoothing * (basis * scale)[:wanted], kinship[:, None] * unit[:wanted]
        return torch.cat([basis / scale, unit], 1), torch.cat(targets, 1).T


_last: dict[tuple[bytes, Recipe, int], _Ridge] = {}


def _remembered(history: csr_array, recipe: Recipe) -> _Ridge:
    """No graph enters it, so an audit's retrainings on shuffled graphs all share one."""
    digest = hashlib.blake2b(b"".join(part.tobytes() for part in sparse.arrays(history))).digest()
    if (ridge := _last.get(key := (digest, recipe, history.shape[1]))) is None:
        for stale in list(_last)[:-1]:
            _last.pop(stale, None)
        gram = sparse.product(_by_item(history, recipe.damping), history)
        ridge = _last[key] = _Ridge(gram, recipe.dropout)
    return ridge


def user_weights(history: csr_array, damping: float) -> np.ndarray:
    """[users] |N_u|^−damping, scaled so that the rows weigh as much in all as before."""
    lengths = np.diff(history.indptr)
    weights = np.maximum(lengths, 1) ** -damping
    return (weights * max(lengths.sum(), 1) / max(weights @ lengths, 1e-9)).astype(np.float32)


def _by_item(history: csr_array, damping: float) -> csr_array:
    return (history.T @ diags_array(user_weights(history, damping))).tocsr()


def _full(weights: Tensor) -> csr_array:
    size = len(weights)
    columns = np.tile(np.arange(size, dtype=np.int32), size)
    return csr_array((weights.flatten().numpy(), columns, np.arange(size + 1, dtype=np.int32) * size))


def _sketch(by_item: csr_array, damp: np.ndarray) -> np.ndarray:
    """[items, 32] unit vectors, close for items with the same audience (subspace iteration)."""
    scaled = csr_array(diags_array(damp) @ by_item)
    back = scaled.T.tocsr()
    basis = np.random.default_rng(0).standard_normal((by_item.shape[0], 32), dtype=np.float32)
    for _ in range(4):
        basis = torch.linalg.qr(torch.from_numpy(sparse.times(scaled, sparse.times(back, basis)))).Q.numpy()
    return basis / (np.linalg.norm(basis, axis=1, keepdims=True) + 1e-12)


def _groups(sketch: np.ndarray, items: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Cut the items along their main direction, again and again, into even groups of at most `most`."""
    if (count := -(-len(items) // max(most, 1))) <= 1:
        yield items
        return
    direction = np.linalg.eigh(np.cov(sketch[items].T)).eigenvectors[:, -1]
    ordered = items[np.argsort(sketch[items] @ direction, kind="stable")]
    for side in np.split(ordered, [len(items) * (count // 2) // count]):
        yield from _groups(sketch, side, most)
