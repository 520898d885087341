"""Item-to-item "liked together" weights: EASE (Steck, WWW 2019), in blocks when items are many."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csc_array, csr_array, diags_array
from torch import Tensor, nn

from kgexplain.models.base import Judge
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term, once
from kgexplain.ops import sparse

EXACT_ITEMS = 4096  # up to here, one block holds every item and every weight is kept
BLOCK_ITEMS = 2560
KEPT_WEIGHTS = 10_000_000
_FEWEST_KEPT = 50  # per item, however many items there are


class LikedTogether(nn.Module, Term):
    """B, where B[j, i] is what having liked j adds to the score of i, and B[i, i] = 0.

    Column i is the ridge regression of item i on the other items of its block:
    B = −P / diag(P) with P = (XᵀWX + λI + dropout · diag(XᵀWX))⁻¹, and W = |N_u|^−damping.
    Plain EASE has no dropout and no damping.
    """

    kinds, on_paths = ("together",), True
    starts: Tensor
    columns: Tensor
    values: Tensor
    penalty: Tensor

    def __init__(self, dropout: float = 0.0, damping: float = 0.0) -> None:
        super().__init__()
        self.dropout, self.damping = dropout, damping
        for name in ("starts", "columns", "values", "penalty"):
            self.register_buffer(name, torch.zeros(1))

    @property
    def matrix(self) -> csr_array:
        values, columns, starts = (part.cpu().numpy() for part in (self.values, self.columns, self.starts))
        return csr_array((values, columns, starts), shape=(len(starts) - 1,) * 2)

    def scores(self, histories: Histories) -> np.ndarray:
        return self.add_scores(histories, 1.0, None)

    def add_scores(self, histories: Histories, weight: float, onto: np.ndarray | None) -> np.ndarray:
        return sparse.product(weight * histories.liked, self.matrix, onto)

    @once
    def parts(self, pairs: Pairs) -> list[Parts]:
        pair, source, weight = pairs.sources(pairs.histories.liked)
        return [
            Parts("together", pair, weight * sparse.look_up(self.matrix, source, pairs.item[pair]), source)
        ]

    def check(self, n_items: int) -> None:
        self.matrix.check_format(full_check=True)
        if self.matrix.shape != (n_items, n_items):
            raise ValueError("liked-together weights of another size")

    def tune(self, history: csr_array, judge: Judge, penalty: float | None) -> None:
        """Fit with λ = `penalty`, or else double or halve λ for as long as validation improves."""
        if penalty is not None:
            return self.fit(history, penalty)
        start = 4 * max(history.nnz / history.shape[1], 2) / (1 + self.dropout)
        self.fit(history, start)
        best, kept = judge(self.scores), self.state_dict()
        for factor in (2.0, 0.5):
            for step in range(1, 7):
                self.fit(history, start * factor**step)
                if (score := judge(self.scores)) <= best:
                    break
                best, kept = score, self.state_dict()
            if step > 1:
                break
        for name, tensor in kept.items():
            setattr(self, name, tensor)

    def fit(self, history: csr_array, penalty: float) -> None:
        n_items = history.shape[1]
        lengths = np.maximum(np.diff(history.indptr), 1)
        weight = lengths**-self.damping
        weight *= lengths.sum() / (weight @ lengths)
        by_item = (history.T @ diags_array(weight.astype(np.float32))).tocsr()
        if n_items <= EXACT_ITEMS:
            values = self._solve(sparse.product(by_item, history), penalty, n_items).T.flatten()
            columns = np.tile(np.arange(n_items, dtype=np.int32), n_items)
            matrix = csr_array((values.numpy(), columns, np.arange(n_items + 1, dtype=np.int32) * n_items))
        else:
            matrix = self._solve_blocks(history, by_item, penalty)
        self.starts, self.columns, self.values = map(torch.from_numpy, sparse.arrays(matrix))
        self.penalty = torch.tensor([penalty], dtype=torch.float64)

    def _solve(self, gram: np.ndarray, penalty: float, wanted: int) -> Tensor:
        """[wanted, block]: row i holds the weights onto the block's item i."""
        system = torch.from_numpy(gram)
        diagonal = system.diagonal()
        # The last term keeps the system positive definite in float32, however small λ is.
        diagonal += penalty + (self.dropout + 1e-5) * diagonal
        precision = torch.cholesky_inverse(torch.linalg.cholesky(system))[:wanted]
        return (precision / -precision.diagonal()[:, None]).fill_diagonal_(0)

    def _solve_blocks(self, history: csr_array, by_item: csr_array, penalty: float) -> csr_array:
        """Solve each group of alike items among its closest other items, and keep the largest weights."""
        n_items = history.shape[1]
        kept = min(max(KEPT_WEIGHTS // n_items, _FEWEST_KEPT), BLOCK_ITEMS)
        sources, values = np.empty((n_items, kept), np.int32), np.empty((n_items, kept), np.float32)
        damp = 1 / np.sqrt(by_item.sum(1) + penalty)
        for core in _groups(_sketch(by_item, damp), np.arange(n_items)):
            closeness = damp * (by_item @ (by_item[core].T @ damp[core]))
            closeness[core] = -np.inf
            block = np.concatenate([core, np.argsort(-closeness, kind="stable")[: BLOCK_ITEMS - len(core)]])
            weights = self._solve(sparse.product(by_item[block], history[:, block]), penalty, len(core))
            largest = weights.abs().topk(kept, sorted=False).indices
            sources[core], values[core] = block[largest.numpy()], weights.gather(1, largest).numpy()
        starts = np.arange(n_items + 1, dtype=np.int32) * kept
        return csc_array((values.ravel(), sources.ravel(), starts), shape=(n_items, n_items)).tocsr()


def _sketch(by_item: csr_array, damp: np.ndarray) -> np.ndarray:
    """[items, 32] unit vectors, close for items with the same audience (subspace iteration)."""
    scaled = diags_array(damp) @ by_item
    basis = np.random.default_rng(0).standard_normal((by_item.shape[0], 32), dtype=np.float32)
    for _ in range(4):
        basis = torch.linalg.qr(torch.from_numpy(scaled @ (scaled.T @ basis))).Q.numpy()
    return basis / (np.linalg.norm(basis, axis=1, keepdims=True) + 1e-12)


def _groups(sketch: np.ndarray, items: np.ndarray) -> Iterator[np.ndarray]:
    """Halve the items along their main direction until a group fills at most two thirds of a block."""
    if len(items) <= 2 * BLOCK_ITEMS // 3:
        yield items
        return
    direction = np.linalg.eigh(np.cov(sketch[items].T)).eigenvectors[:, -1]
    for half in np.array_split(items[np.argsort(sketch[items] @ direction, kind="stable")], 2):
        yield from _groups(sketch, half)
