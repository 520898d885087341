"""Training speed as ratios to RecBole 1.2.1, on the same MovieLens split in the same run."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import inputs
from benchmarks.harness import Row, isolated, peer_python, timed

# RecBole's own pins do not resolve beside a current PyTorch, so its needs are listed here.
_NEEDS = """torch==2.13.0 numpy<2 scipy<1.13 pandas<2.3 scikit-learn colorama colorlog psutil pyyaml
setuptools tabulate tensorboard texttable thop tqdm"""
_SEEDS = range(3)


def rows() -> Iterator[Row]:
    name = inputs.dataset("movielens-100k")
    with tempfile.TemporaryDirectory() as folder:
        isolated(_write_atomic_files, name, Path(folder, "data", "peer"))
        kgin, mkr = _recbole(folder, "KGIN", 300), _recbole(folder, "MKR", 3)

    curve = kgin["curve"]
    best = max(range(len(curve)), key=lambda epoch: curve[epoch]["validation"])
    target, theirs = curve[best]["validation"], list(accumulate(_epoch_times(kgin)))[best]
    ours = [isolated(_curve, name, "kgin", seed)[0] for seed in _SEEDS]
    reached = median(next((at for at, score in run if score >= target), float("inf")) for run in ours)
    yield _ratio(
        f"`kgin`: time to RecBole KGIN's best validation NDCG@20 ({target:.3f})", theirs, reached, 50, 200
    )
    yield _ratio(
        "`kgin`: epoch with validation, at defaults", _mean(_epoch_times(kgin)), _per_epoch(ours), 30, 60
    )

    equal = kgin["settings"] | {"negatives": 1}
    step, steps = isolated(_step_time, name, equal)[0]
    work = f"`kgin`: step at equal settings (batch {equal['batch_size']:,}, 1 negative, {equal['hops']} hops)"
    yield _ratio(work, median(epoch["training"] for epoch in curve) / steps, step, 5, 15)
    ours = [isolated(_curve, name, "mkr", seed)[0] for seed in _SEEDS]
    yield _ratio("`mkr`: epoch with validation", _mean(_epoch_times(mkr)), _per_epoch(ours), 50, 150)


def _ratio(work: str, theirs: float, ours: float, floor: int, aim: int) -> Row:
    return Row(
        work, f"{theirs / ours:.0f} times ({ours:.3g} s against {theirs:.3g} s)", f"{floor} times", f"{aim}"
    )


def _epoch_times(peer: dict[str, Any]) -> list[float]:
    return [epoch["training"] + epoch["validating"] for epoch in peer["curve"]]


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)


def _per_epoch(curves: list[list[tuple[float, float]]]) -> float:
    """The whole fit over its epochs; a curve's last point is the finished model."""
    return median(curve[-1][0] / (len(curve) - 1) for curve in curves)


def _curve(name: str, model: str, seed: int) -> list[tuple[float, float]]:
    from kgexplain import load_dataset
    from kgexplain.training.trainer import fit

    return [(point.seconds, point.validation) for point in fit(load_dataset(name), model, seed=seed).history]


def _step_time(name: str, settings: dict[str, Any]) -> tuple[float, int]:
    """The median time of a step, sampling included, and the steps in an epoch."""
    import numpy as np

    from kgexplain import load_dataset
    from kgexplain.models.kgin.model import KGIN, KGINConfig
    from kgexplain.ops.adam import Adam
    from kgexplain.ops.sampling import batch_count

    data, rng = load_dataset(name), np.random.default_rng(0)
    model = KGIN(data, KGINConfig(**settings), rng)
    optimiser = Adam(dict(model.named_parameters()), 0.001)

    def epoch() -> None:
        for loss in model.losses(0, rng):
            optimiser.step(loss)

    steps = batch_count(data.train.nnz, settings["batch_size"])
    return median(timed(epoch) for _ in range(15)) / steps, steps


def _recbole(folder: str, model: str, epochs: int) -> dict[str, Any]:
    python = peer_python("recbole", _NEEDS, "--no-deps recbole==1.2.1")
    script = Path(__file__).with_name("recbole_side.py")
    printed = subprocess.check_output(
        [python, "-W", "ignore", script, model, str(epochs)], cwd=folder, text=True
    )
    return json.loads(printed.splitlines()[-1])


def _write_atomic_files(name: str, folder: Path) -> None:
    import numpy as np

    from kgexplain import load_dataset
    from kgexplain.data.dataset import SPLITS

    data = load_dataset(name)
    pairs = np.column_stack([data.user, data.item])
    tables = {f"{split}.inter": ("user item", pairs[data.split == code]) for code, split in enumerate(SPLITS)}
    tables |= {"kg": ("head relation tail", data.triples), "link": ("item entity", data.links)}
    folder.mkdir(parents=True)
    for suffix, (columns, values) in tables.items():
        header = "\t".join(f"{column}_id:token" for column in columns.split())
        np.savetxt(folder / f"peer.{suffix}", values, "%d", "\t", header=header, comments="")
