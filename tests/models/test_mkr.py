import numpy as np
import pandas as pd
import pytest
import torch
from reference import built
from support import dataset_of

from kgexplain.models.attribution import Attribution
from kgexplain.models.base import CPU
from kgexplain.models.histories import Histories
from kgexplain.models.mkr.model import MKR
from kgexplain.ops import fused, portable


@pytest.fixture(scope="module")
def data():
    """Item a has two entities, b and c share one, and d has none."""
    rows = [
        (user, item, "train") for user, items in {"u": "ab", "v": "bc", "w": "cd"}.items() for item in items
    ]
    triples = [("A1", "by", "x"), ("A2", "in", "y"), ("B", "by", "x"), ("x", "in", "y")]
    links = pd.DataFrame([("a", "A1"), ("a", "A2"), ("b", "B"), ("c", "B")], columns=["item", "entity"])
    return dataset_of(rows, triples, links=links)


def crossed(model, v, e):
    """With the d × d matrix C built, as the paper writes it."""
    for unit in model.units:
        c = torch.outer(v, e)
        (w_vv, w_ve), (w_ev, w_ee) = unit.from_entity.T, unit.from_item.T
        v, e = c @ w_vv + c.T @ w_ev + unit.bias[0], c @ w_ve + c.T @ w_ee + unit.bias[1]
    return v, e


def dense(layers, x):
    for weights, bias in zip(layers.weights, layers.biases, strict=True):
        x = torch.tanh(x @ (weights + torch.eye(*weights.shape)) + bias)
    return x


def logit(model, user, item):
    entities = [entity for linked, entity in model.data.links if linked == item] or [-1]
    v = sum(crossed(model, model.items[item], model.entities[entity])[0] for entity in entities) / len(
        entities
    )
    u, head = dense(model.user_layers, model.users[user]), model.head
    if head is None:
        return u @ v
    return torch.relu(u @ head.from_user + v @ head.from_item + head.bias) @ head.out + head.offset[0]


def totals_of(model, user, item):
    found = Attribution.of(model, Histories.stored(model.data, np.array([user])), item)
    return {kind: values[0] for kind, values in found.totals.items()}


def predicted_tail(model, head, relation):
    items = [item for item, linked in model.data.links if linked == head] or [-1]
    h = sum(crossed(model, model.items[item], model.entities[head])[1] for item in items) / len(items)
    return dense(model.tail_layers, torch.cat([h, dense(model.relation_layers, model.relations[relation])]))


@pytest.mark.parametrize("head", ["inner", "mlp"])
@pytest.mark.parametrize("layers", [1, 2])
def test_scores_and_their_split_follow_the_equations(data, head, layers):
    model = built(MKR, data, dim=4, layers=layers, head=head)
    model.freeze()
    expected = [[logit(model, user, item).item() for item in range(4)] for user in range(3)]
    np.testing.assert_allclose(model.scores(Histories.stored(data, np.arange(3))), expected, atol=1e-5)
    for item in range(4):
        totals = totals_of(model, 1, item)
        assert sum(totals.values()) == pytest.approx(expected[1][item], abs=1e-5)
        assert head == "mlp" or (totals["entity"] == 0) == (data.items.ids[item] == "d")


def test_the_split_of_one_layer_by_hand(data):
    model, item = built(MKR, data, dim=4), data.items.index("b")
    model.freeze()
    u, v, e, unit = (
        model.frozen.users[0],
        model.items[item],
        model.entities[data.entities.index("B")],
        model.units[0],
    )
    expected = [
        (u @ v) * (e @ unit.from_entity[:, 0]),
        (u @ e) * (v @ unit.from_item[:, 0]),
        u @ unit.bias[0],
    ]
    totals = totals_of(model, 0, item)
    assert list(totals.values()) == pytest.approx([value.item() for value in expected], abs=1e-5)


@pytest.mark.parametrize("ops", [fused, portable])
@pytest.mark.parametrize("head", ["inner", "mlp"])
def test_both_losses_and_their_gradients(data, ops, head):
    model = built(MKR, data, dim=4, layers=2, tail_layers=2, l2=0, graph_weight=0.5, head=head)
    model.use(CPU, ops)
    users, items = np.array([0, 2], np.int32), np.array([[0, 3], [2, 1]], np.int32)
    corrupted = np.array([1, 0, 2, 3], np.int32)
    loss = model.recommendation_loss(users, items) + model.graph_loss(data.triples, corrupted)

    expected = 0
    for user, (liked, other) in zip(users, items, strict=True):
        expected -= (
            logit(model, user, liked).sigmoid().log() + (-logit(model, user, other)).sigmoid().log()
        ) / 2
    for (h, r, t), wrong in zip(data.triples, corrupted, strict=True):
        tail = predicted_tail(model, h, r)
        expected -= (
            0.5 * ((model.entities[t] @ tail).sigmoid() - (model.entities[wrong] @ tail).sigmoid()) / 4
        )
    assert loss.item() == pytest.approx(expected.item(), abs=1e-5)
    for got, wanted in zip(
        *(torch.autograd.grad(x, list(model.parameters())) for x in (loss, expected)), strict=True
    ):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


def test_graph_rmse(data):
    model = built(MKR, data, dim=4)
    errors = torch.stack([predicted_tail(model, h, r) - model.entities[t] for h, r, t in data.triples])
    assert model.extra_metrics()["graph_rmse"] == pytest.approx(
        errors.square().mean().sqrt().item(), rel=1e-5
    )


def test_the_tasks_alternate(data):
    model = built(MKR, data, dim=4, interval=3, batch_size=100)
    assert [len(list(model.losses(epoch, np.random.default_rng(0)))) for epoch in range(4)] == [2, 1, 1, 2]
