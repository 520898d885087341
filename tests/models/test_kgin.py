from itertools import permutations

import numpy as np
import pytest
import reference
import torch
from reference import NO_DROPOUT, PAPER, built, tangled

from kgexplain.models.base import CPU
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.independence import distance_correlation, information_loss
from kgexplain.models.kgin.model import KGIN
from kgexplain.ops import fused, portable


@pytest.fixture(scope="module")
def data():
    return tangled()


def doubled(model):
    named = model.named_parameters()
    return {name.split(".")[-1]: weights.detach().double().requires_grad_() for name, weights in named}


@pytest.mark.parametrize("switches", [PAPER, {}])
@pytest.mark.parametrize("hops", [1, 2, 3])
def test_scores_follow_the_equations(data, switches, hops):
    model = built(KGIN, data, dim=6, hops=hops, **switches)
    model.freeze()
    users, items, _ = reference.kgin_vectors(model, doubled(model))
    scores = model.scores(Histories.stored(data, np.arange(len(data.users))))
    np.testing.assert_allclose(scores, (users @ items.T).detach(), atol=1e-4)


@pytest.mark.parametrize("ops", [fused, portable])
@pytest.mark.parametrize("switches", [PAPER | {"l2_on": "parameters"}, NO_DROPOUT])
def test_loss_and_gradients_follow_the_equations(data, ops, switches):
    model = built(KGIN, data, dim=6, intents=3, independence_weight=0.3, l2=0.05, **switches)
    model.use(CPU, ops)
    rows, columns = np.array([0, 0, 3], np.int32), np.array([[1, 2, 5], [4, 2, 7], [0, 9, 3]], np.int32)
    loss = model.loss(rows, columns, np.random.default_rng(0))
    loss.backward()

    weights = doubled(model)
    users, items, intents = reference.kgin_vectors(model, weights)
    gaps = [
        users[u] @ (items[row[0]] - items[j]) for u, row in zip(rows, columns, strict=True) for j in row[1:]
    ]
    expected = -torch.stack(gaps).sigmoid().log().mean()
    expected += 0.3 * sum(reference.distance_correlation(p, q) for p, q in permutations(intents, 2))
    if model.config.l2_on == "parameters":
        expected += 0.05 * sum((table**2).sum() for table in weights.values())
    else:
        expected += 0.05 * ((users[rows] ** 2).sum() + (items[columns[:, 0]] ** 2).sum()) / 2 / len(rows)
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for name, table in model.named_parameters():
        np.testing.assert_allclose(table.grad, weights[name.split(".")[-1]].grad, atol=1e-5)


def test_distance_correlation_is_one_for_linear_relatives_and_low_for_strangers():
    x, y = torch.randn(2, 600, generator=torch.Generator().manual_seed(0))
    correlation = distance_correlation(torch.stack([x, 3 - 2 * x, y]))
    assert correlation[0, 1] == pytest.approx(1, abs=1e-4)
    assert correlation[0, 2] < 0.15


def test_information_loss_for_two_orthogonal_intents():
    # Each intent: −log(e^(1/0.2) / (e^(1/0.2) + e^0)).
    assert information_loss(torch.tensor([[2.0, 0], [0, 3]])) == pytest.approx(
        2 * np.log1p(np.exp(-5)), rel=1e-4
    )


@pytest.mark.parametrize(
    ("switch", "ignored"), [("use_intents", "attention"), ("use_relations", "vectors.relations")]
)
def test_ablations_ignore_what_they_remove(data, switch, ignored):
    model, scores = built(KGIN, data, dim=4, **{"use_intents": False, switch: False}), []
    for _ in range(2):
        model.get_parameter(ignored).data.mul_(-2)
        model.freeze()
        scores.append(model.scores(Histories.stored(data, np.arange(3))))
    np.testing.assert_array_equal(*scores)
