"""The next film, beside RecTools' SASRec in the same run."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs, tasks
from benchmarks.harness import Row, isolated, peer_python

_EPOCHS = 60


def rows() -> Iterator[Row]:
    name = inputs.dataset("movielens-100k")
    python = peer_python("rectools", "torch==2.13.0 rectools[torch]==0.19.0 pyarrow<21")
    (ndcg, seconds), ours = isolated(_sasrec, name, python)[0], isolated(tasks.measure, "next-film", name)[0]
    yield Row(
        f"`next-film`: NDCG@10 against SASRec after {_EPOCHS} epochs",
        f"{ours.ndcg:.3f} against {ndcg:.3f}",
        "above",
    )
    pace = f"{seconds / ours.seconds:.0f} times sooner ({ours.seconds:.1f} s against {seconds:.0f} s)"
    yield Row("`next-film`: time to that", pace, "50 times", "200")


def _sasrec(name: str, python: Path) -> tuple[float, float]:
    import numpy as np
    import pandas as pd

    from benchmarks.task_data import last_event
    from kgexplain import load_dataset

    task = last_event(data := load_dataset(name), np.random.default_rng(0))
    log = pd.DataFrame({"user": data.user, "item": data.item, "time": data.timestamp})[task.given]
    with tempfile.TemporaryDirectory() as folder:
        log.sample(frac=1, random_state=0).to_csv(Path(folder, "rows.csv"), index=False)
        command = [python, Path(__file__).with_name("sasrec_side.py"), folder, _EPOCHS, task.k]
        printed = subprocess.check_output(list(map(str, command)), cwd=folder)
        top = pd.read_csv(Path(folder, "lists.csv"))
    lists = np.full((len(data.users), task.k), -1)
    lists[top["user_id"], top["rank"] - 1] = top["item_id"]
    return task.ndcg(lists), float(printed.split()[-1])
