import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import kgexplain
from kgexplain.data.dataset import TRAIN, VALID
from kgexplain.data.variants import borrow_validation
from kgexplain.errors import KgexplainError, TrainingError
from kgexplain.models import base
from kgexplain.models.histories import Histories
from kgexplain.models.mkr.model import MKR
from kgexplain.ops import portable
from kgexplain.ops.adam import Adam
from kgexplain.training import checkpoint, trainer
from kgexplain.training.checkpoint import Progress
from kgexplain.training.trainer import fit

GRADIENT_MODELS = ["kgin", "kgin-grounded", "mkr"]


def test_adam_matches_torchs_optimiser():
    ours, theirs = (torch.tensor([1.0, -2.0, 3.0], requires_grad=True) for _ in range(2))
    adam, reference = Adam({"x": ours}, 0.1), torch.optim.Adam([theirs], 0.1)
    for _ in range(5):
        adam.step((ours**4).sum())
        reference.zero_grad()
        (theirs**4).sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_it_stops_early_and_returns_the_best_epoch(small):
    seen = []
    result = fit(small, "kgin", {"dim": 8, "patience": 3, "learning_rate": 0.05}, on_epoch=seen.append)
    *curve, final = [point.validation for point in result.history]
    assert seen == result.history and result.epochs == len(curve) < 200
    assert final == max(curve) > curve[-1]


@pytest.mark.parametrize(("best", "last"), [(2, 10), (24, 32), (60, 80)])
def test_patience_grows_to_a_quarter_of_the_epochs(best, last):
    progress = Progress(0, None, None)
    while not progress.has_stalled(8):
        progress.record(1.0, -abs(len(progress.history) + 1 - best))
    assert len(progress.history) == last


@pytest.mark.parametrize("model", GRADIENT_MODELS)
def test_divergence_is_a_clear_error(small, model):
    with pytest.raises(TrainingError, match=r"diverged .* Lower learning_rate"):
        fit(small, model, {"learning_rate": 1e4})


def test_a_dead_mkr_is_an_error_not_an_auc_of_one_half(small, monkeypatch):
    build = MKR.__init__

    def with_dead_units(self, *arguments):
        build(self, *arguments)
        self.user_layers.biases[0].data.fill_(-100)

    monkeypatch.setattr(MKR, "__init__", with_dead_units)
    with pytest.raises(TrainingError, match=r"learned nothing: validation auc is 0\.500"):
        fit(small, "mkr", {"activation": "relu", "protocol": "ctr", "epochs": 2, "dim": 4})


@pytest.mark.parametrize("model", GRADIENT_MODELS)
def test_resuming_gives_the_same_weights(small, model, tmp_path, monkeypatch):
    def crash(point):
        if point.epoch == 4:
            raise InterruptedError

    monkeypatch.setattr(checkpoint, "SAVE_EVERY", 0)
    settings, file, resumed_epochs = {"epochs": 6, "dim": 8}, tmp_path / "state", []
    with pytest.raises(InterruptedError):
        fit(small, model, settings, on_epoch=crash, checkpoint=file)
    resumed = fit(small, model, settings, on_epoch=resumed_epochs.append, checkpoint=file)
    assert resumed_epochs[0].epoch > 1
    torch.testing.assert_close(
        resumed.model.state_dict(), fit(small, model, settings).model.state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize("model", GRADIENT_MODELS)
def test_the_gpu_path_trains_the_same_model_as_the_kernel(small, model, monkeypatch):
    settings = {"epochs": 3, "dim": 8} | ({} if model == "mkr" else {"edge_dropout": 0, "message_dropout": 0})
    with_kernel, use = fit(small, model, settings).model, base.Model.use
    monkeypatch.setattr(base.Model, "use", lambda self, device, ops=None: use(self, device, portable))
    with_torch = fit(small, model, settings).model
    assert with_torch.ops is portable
    torch.testing.assert_close(
        *(one.scores(Histories.stored(one.data)) for one in (with_torch, with_kernel)), atol=2e-3, rtol=0
    )


def test_a_missing_device_and_too_little_memory_are_refused_beforehand(small, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(KgexplainError, match="no CUDA device"):
        fit(small, "kgin", device="cuda")
    memory = trainer.psutil.virtual_memory()._replace(available=10**7)
    monkeypatch.setattr(trainer.psutil, "virtual_memory", lambda: memory)
    with pytest.raises(TrainingError, match="Lower the setting dim"):
        fit(small, "kgin", {"dim": 1024})


def test_borrowed_validation_rows_come_back(small):
    data = replace(small, split=np.where(small.split == VALID, TRAIN, small.split).astype(np.int8))
    lent = borrow_validation(data)
    assert lent.valid.nnz / data.train.nnz == pytest.approx(0.1, abs=0.01)
    assert (lent.test != data.test).nnz == 0 and np.diff(lent.train.indptr).min() > 0
    result = fit(data, "ease")
    assert result.model.data is data
    same = fit(data, "ease", {"l2": float(result.model.together.penalty)}).model
    assert (same.together.matrix != result.model.together.matrix).nnz == 0


def test_newly_compiled_and_cached_kernels_train_the_same_weights(small_tables, tmp_path):
    kgexplain.import_dataset("small", **small_tables)
    script = """import kgexplain
for model in "kgin-grounded", "mkr":
    print(kgexplain.train("small", model, model, {"epochs": 2}, replace=True).info.digest)"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    new, cached = (subprocess.check_output([sys.executable, "-c", script], env=env).split() for _ in range(2))
    assert len(new) == 2 and new == cached
