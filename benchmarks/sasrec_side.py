"""Runs in the peer's environment: `sasrec_side.py FOLDER EPOCHS K` fits RecTools' SASRec to rows.csv.

It writes lists.csv, and prints the seconds of the fit.
"""

import sys
import time
from pathlib import Path

import pandas as pd
from pytorch_lightning import Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

folder, epochs, k = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
log = pd.read_csv(folder / "rows.csv", header=0, names=["user_id", "item_id", "datetime"])
log["datetime"], log["weight"] = pd.to_datetime(log["datetime"], unit="s"), 1.0
dataset = Dataset.construct(log)


def silent_trainer() -> Trainer:
    off = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    return Trainer(accelerator="cpu", max_epochs=epochs, **off)


seed_everything(0)
sasrec = SASRecModel(
    n_heads=1, n_factors=64, session_max_len=100, batch_size=64, lr=0.003, get_trainer_func=silent_trainer
)
started = time.perf_counter()
sasrec.fit(dataset)
print(time.perf_counter() - started)
sasrec.recommend(log["user_id"].unique(), dataset, k, filter_viewed=True).to_csv(folder / "lists.csv")
