"""Training on a real GPU. test_trainer.py checks the same operations on the CPU."""

import numpy as np
import pytest
import torch

import kgexplain
from kgexplain.errors import KgexplainError, TrainingError
from kgexplain.models import MODELS
from kgexplain.models.histories import Histories
from kgexplain.training import checkpoint
from kgexplain.training.trainer import fit

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

NO_DROPOUT = {"edge_dropout": 0, "message_dropout": 0}
VARIANTS = [
    ("kgin-grounded", NO_DROPOUT),
    ("kgin", NO_DROPOUT),
    ("kgin", NO_DROPOUT | {"normalise": False, "hops": 3, "independence": "information"}),
    ("mkr", {}),
    ("mkr", {"head": "mlp", "layers": 2}),
]


@pytest.mark.parametrize(("model", "settings"), VARIANTS)
def test_a_gpu_trains_the_same_model_as_the_cpu_kernel(small, model, settings):
    on_cpu, on_gpu = (
        fit(small, model, settings | {"epochs": 3, "dim": 8}, device=device) for device in ("cpu", "cuda")
    )
    torch.testing.assert_close(
        *(one.model.scores(Histories.stored(one.model.data)) for one in (on_gpu, on_cpu)), atol=2e-3, rtol=0
    )


@pytest.mark.parametrize("protocol", ["ranking", "ctr"])
@pytest.mark.parametrize("model", MODELS)
def test_a_run_from_a_gpu_loads_on_the_cpu_and_is_explained_exactly(small_tables, model, protocol):
    kgexplain.import_dataset("small", **small_tables)
    trained = kgexplain.train("small", model, "run", {"protocol": protocol}, device="cuda")
    loaded = kgexplain.load_run("run")
    assert {value.device.type for value in trained.model.state_dict().values()} <= {"cpu"}
    assert loaded.evaluate() == pytest.approx(trained.metrics)
    top = loaded.recommend(user := loaded.data.users.ids[0]).iloc[0]
    assert sum(part.value for part in loaded.explain(user, top["item"]).parts) == pytest.approx(
        top["score"], abs=1e-4
    )


@pytest.mark.parametrize("model", ["kgin-grounded", "kgin", "mkr"])
def test_an_interrupted_gpu_fit_carries_on(small, model, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_EVERY", 0)
    file, epochs = tmp_path / "checkpoint", []
    fit(small, model, {"epochs": 2}, device="cuda", checkpoint=file)
    resumed = fit(small, model, {"epochs": 4}, device="cuda", checkpoint=file, on_epoch=epochs.append)
    whole = fit(small, model, {"epochs": 4}, device="cuda")
    assert epochs[0].epoch > 1
    np.testing.assert_allclose(*([p.loss for p in one.history[:4]] for one in (resumed, whole)), rtol=1e-3)


def test_a_gpu_that_is_not_there_is_refused(small):
    with pytest.raises(KgexplainError, match="no device 'cuda:99'"):
        fit(small, "kgin", device="cuda:99")


def test_a_fit_too_large_for_the_gpu_is_refused_beforehand(small, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (10**7, 10**10))
    with pytest.raises(TrainingError, match=r"of the GPU.*Lower the setting"):
        fit(small, "kgin", {"dim": 1024}, device="cuda")
