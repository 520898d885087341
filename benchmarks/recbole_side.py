"""Runs in RecBole's own environment: `recbole_side.py MODEL EPOCHS` prints each epoch's figures as JSON.

The working folder holds `data/peer/`, the dataset as atomic files.
"""

import functools
import json
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch


def stand_in(name: str, **members: Any) -> None:
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(members)


def mean_by_index(src: torch.Tensor, index: torch.Tensor, dim: int, dim_size: int) -> torch.Tensor:
    """What torch-scatter's scatter_mean does on the CPU, without having to compile it."""
    sums = src.new_zeros(dim_size, src.shape[1]).scatter_add_(dim, index.unsqueeze(1).expand_as(src), src)
    return sums / index.bincount(minlength=dim_size).clamp_(min=1).unsqueeze(1)


def clocked(method: Callable[..., Any], log: list[tuple[float, Any]]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        result = method(*arguments, **options)
        log.append((time.perf_counter() - started, result))
        return result

    return call


def main() -> None:
    epochs, model_name = int(sys.argv.pop()), sys.argv.pop()  # RecBole would parse them too
    stand_in("torch_scatter", scatter_mean=mean_by_index)
    stand_in("ray", tune=None)  # imported for tuning only
    torch.load = functools.partial(torch.load, weights_only=False)
    from recbole import config, data, utils

    settings = config.Config(
        model_name,
        "peer",
        config_dict={
            "data_path": "data",
            "benchmark_filename": ["train", "valid", "test"],
            "load_col": {
                "inter": ["user_id", "item_id"],
                "kg": ["head_id", "relation_id", "tail_id"],
                "link": ["item_id", "entity_id"],
            },
            "epochs": epochs,
            "use_gpu": False,
            "kg_reverse_r": model_name == "KGIN",  # the paper's inverse relations
            "topk": 20,
            "valid_metric": "ndcg@20",
            # KGIN ranks all users in one batch, which is its quickest way; MKR scores pair by pair.
            "eval_batch_size": 2_000_000 if model_name == "KGIN" else 4096,
        },
    )
    utils.init_seed(settings["seed"], True)
    training, validation, _ = data.data_preparation(settings, data.create_dataset(settings))
    model = utils.get_model(model_name)(settings, training._dataset)
    trainer = utils.get_trainer(settings["MODEL_TYPE"], model_name)(settings, model)
    trained: list[tuple[float, Any]] = []
    validated: list[tuple[float, Any]] = []
    trainer._train_epoch = clocked(trainer._train_epoch, trained)
    trainer._valid_epoch = clocked(trainer._valid_epoch, validated)
    trainer.fit(training, validation, verbose=False, saved=False)
    curve = [
        {"training": epoch[0], "validating": check[0], "validation": float(check[1][0])}
        for epoch, check in zip(trained, validated, strict=True)
    ]
    shared = {"batch_size": "train_batch_size", "hops": "context_hops", "dim": "embedding_size"}
    shared |= {
        "intents": "n_factors",
        "edge_dropout": "node_dropout_rate",
        "message_dropout": "mess_dropout_rate",
    }
    print(
        json.dumps({"curve": curve, "settings": {ours: settings[theirs] for ours, theirs in shared.items()}})
    )


if __name__ == "__main__":
    main()
