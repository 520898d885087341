"""The sparse operations, against dense arithmetic and finite differences."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from reference import tangled
from scipy.sparse import csr_array, random_array

from kgexplain.data.graph import Graph, stable_order
from kgexplain.models.base import CPU, all_dots
from kgexplain.models.ranking import rank_of, top_k
from kgexplain.ops import fused, portable, sparse
from kgexplain.ops.path_scores import PathScorer
from kgexplain.ops.sampling import batches, with_negatives
from kgexplain.ops.simd import WIDTH

both = pytest.mark.parametrize("ops", [fused, portable])
any_size = pytest.mark.parametrize("dim", [3, WIDTH, 2 * WIDTH + 5])
pytestmark = pytest.mark.filterwarnings("ignore:Input #. requires gradient")


@pytest.fixture(scope="module")
def graph():
    return Graph.of(tangled())


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), requires_grad=True)


def gradcheck(function, *inputs):
    return torch.autograd.gradcheck(function, inputs, eps=1e-2, atol=2e-3, rtol=1e-2, nondet_tol=1e-6)


def assert_same_gradients(found, expected, *inputs):
    weights = randn(*expected.shape, seed=2)
    torch.testing.assert_close(*(torch.autograd.grad(out, inputs, weights) for out in (found, expected)))


@both
@pytest.mark.parametrize("rows", [5, 19])
@any_size
def test_relational_sum(graph, ops, rows, dim, monkeypatch):
    monkeypatch.setattr(portable, "_CHUNK_VALUES", 7 * dim)
    edges, vectors, relations = (
        ops.Edges.of_graph(graph, CPU),
        randn(graph.n_nodes, dim),
        randn(6, dim, seed=1),
    )
    expected = torch.zeros(graph.n_nodes, dim)
    for source, relation, target in zip(graph.source, graph.relation, graph.target, strict=True):
        expected[source] += relations[relation] * vectors[target]
    torch.testing.assert_close(edges.sum(vectors, relations, rows), expected[:rows])
    assert_same_gradients(edges.sum(vectors, relations, rows), expected[:rows], vectors, relations)
    if dim < WIDTH:  # finite differences take a pass for each input value
        assert gradcheck(lambda x, r: edges.sum(x, r, rows), vectors, relations)


@both
def test_backward_pass_drops_the_same_edges(graph, ops):
    edges = ops.Edges.of_graph(graph, CPU).thinned(0.5, np.random.default_rng(0))
    assert 0.3 < edges.degree.sum() / len(graph.source) < 0.7
    assert gradcheck(lambda x, r: edges.sum(x, r, graph.n_nodes), randn(graph.n_nodes, 2), randn(6, 2))


@both
def test_edge_dropout_keeps_the_stated_share(ops):
    matrix = random_array((300, 200), density=0.3, format="csr", rng=0)
    kept = ops.Edges.of_matrix(matrix, CPU).thinned(0.6, np.random.default_rng(0)).degree.sum()
    assert kept / matrix.nnz == pytest.approx(0.4, abs=0.015)


@both
@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("dim", [8, WIDTH + 3])
def test_rescale(ops, normalise, dropout, dim):
    sums, degree = randn(4, dim), torch.tensor([1, 2, 4, 0])

    def rescaled(x):
        return ops.rescale(x, degree, normalise, dropout, np.random.default_rng(0))[0]

    assert gradcheck(rescaled, sums)
    if not dropout:
        divisor = sums.norm(dim=1) if normalise else torch.tensor([1, 2, 4, 1])
        torch.testing.assert_close(rescaled(sums), sums / divisor[:, None])


@both
@any_size
def test_pair_dots(ops, dim):
    left, right = randn(3, dim), randn(4, dim, seed=1)
    rows, columns = np.array([0, 0, 2], np.int32), np.array([[1, 1], [3, 0], [1, 2]], np.int32)
    expected = (left @ right.T)[rows[:, None], columns]
    torch.testing.assert_close(ops.pair_dots(left, right, rows, columns), expected)
    assert_same_gradients(ops.pair_dots(left, right, rows, columns), expected, left, right)
    assert gradcheck(lambda a, b: ops.pair_dots(a, b, rows, columns), left, right)


@pytest.mark.parametrize("density", [0.2, 1.0])
def test_sparse_product(density):
    left = random_array((37, 20), density=0.3, format="csr", rng=0)
    right = random_array((20, 9), density=density, format="csr", rng=1)
    np.testing.assert_allclose(sparse.product(left, right), left.toarray() @ right.toarray(), atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_top_k_is_a_stable_sort_without_the_excluded(seed):
    rng = np.random.default_rng(seed)
    scores, excluded = rng.integers(6, size=(8, 300)).astype(np.float32), rng.random((8, 300)) < 0.3
    excluded[0, 3:] = True
    items, _ = top_k(scores.copy(), csr_array(excluded), 7)
    for row, found in enumerate(items):
        expected = [item for item in np.argsort(-scores[row], kind="stable") if not excluded[row, item]][:7]
        assert list(found) == expected + [-1] * (7 - len(expected))
        history = SimpleNamespace(barred=None, excluded=csr_array(excluded[[row]]))
        assert [rank_of(scores[row], history, item) for item in expected] == list(range(1, len(expected) + 1))


def test_an_epoch_has_each_row_once_and_only_unseen_negatives(small):
    steps = list(batches(small.train, 500, 5, np.random.default_rng(0)))
    users, items = (np.concatenate(part) for part in zip(*steps, strict=True))
    assert sorted(zip(users, items[:, 0], strict=True)) == sorted(zip(*small.train.nonzero(), strict=True))
    assert not small.train.toarray()[users[:, None], items[:, 1:]].any()


def test_negatives_are_uniform_and_survive_a_user_with_every_item():
    known = csr_array(np.array([[1, 1, 0, 0, 0], [1, 1, 1, 1, 1]]))
    users = np.repeat(np.array([0, 1], np.int32), 3000)
    items = with_negatives(known, users, np.zeros(6000, np.int32), 1, np.random.default_rng(0))[:, 1]
    np.testing.assert_allclose(np.bincount(items[:3000]) / 3000, [0, 0, 1 / 3, 1 / 3, 1 / 3], atol=0.03)
    assert not items[3000:].any()


@pytest.mark.parametrize("users", [1, 45, 70])
def test_path_scores_are_the_same_through_hubs_and_other_slots(users):
    rng = np.random.default_rng(users)
    history = rng.random((users, 300)) < 0.05
    source, target = rng.random((2, 300, 40)) * (rng.random((2, 300, 40)) < np.geomspace(0.003, 0.9, 40))
    relation, weights = rng.integers(3, size=40), rng.random((users, 3))
    out = np.ones((users, 300), np.float32)
    PathScorer(csr_array(source), csr_array(target), relation).add(csr_array(history), weights, out)
    np.testing.assert_allclose(out, 1 + (history @ source * weights[:, relation]) @ target.T, rtol=1e-5)


@pytest.mark.parametrize("users", [3, 70])
def test_all_dots(users):
    left, right = (
        torch.randn(rows, 8, generator=torch.Generator().manual_seed(rows)) for rows in (users, 9000)
    )
    np.testing.assert_allclose(all_dots(left, right), left.numpy() @ right.numpy().T, atol=1e-5)


@pytest.mark.parametrize("largest", [5, 2**62])
def test_stable_order(largest):
    keys = np.random.default_rng(0).choice([0, 3, largest], 300)
    assert list(stable_order(keys.copy())) == sorted(range(300), key=keys.__getitem__)
