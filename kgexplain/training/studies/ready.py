"""The experiments of the MKR and KGIN papers, as designs for a study."""

from dataclasses import dataclass, field
from typing import Any

from kgexplain.errors import NotFoundError


@dataclass(frozen=True)
class Design:
    """A study before it meets a dataset."""

    title: str
    series: dict[str, dict[str, Any]]  # label: the model, and the settings that set the series apart
    grid: dict[str, list[Any]] = field(default_factory=dict)  # the first value is the one compared with
    claim: str = ""
    task: str = "recommend"


_MKR: dict[str, dict[str, Any]] = {"mkr": {"model": "mkr"}}
_KGIN: dict[str, dict[str, Any]] = {"kgin": {"model": "kgin"}}
_NO_GRAPH = {"model": "mkr", "sharing": False, "graph_weight": 0}

READY = {
    "mkr-sparsity": Design(
        "MKR as the training data shrinks",
        _MKR | {"mkr without the graph": _NO_GRAPH} | _KGIN | {"ease": {"model": "ease"}},
        {"train_share": [1, 0.5, 0.1]},
        "MKR loses less accuracy than other models as the training data shrinks.",
    ),
    "mkr-graph-size": Design(
        "MKR as the graph shrinks", _MKR, {"graph_share": [1, 0.5, 0.1]}, "More triples give better accuracy."
    ),
    "mkr-interval": Design(
        "MKR by training interval",
        _MKR,
        {"interval": [3, 1, 10]},
        "The number of recommendation passes to each graph pass is best at a middle value.",
    ),
    "mkr-dim": Design(
        "MKR by dimension", _MKR, {"dim": [64, 4, 16, 128]}, "Accuracy rises with the dimension, then falls."
    ),
    "mkr-layers": Design("MKR by number of layers", _MKR, {"layers": [1, 2, 3]}),
    "mkr-sharing": Design(
        "MKR with and without cross and compress",
        {"cross and compress": {"model": "mkr"}, "no sharing": {"model": "mkr", "sharing": False}},
        claim="The graph task helps recommendation, through the shared layers.",
    ),
    "mkr-graph-task": Design(
        "MKR's graph task with and without recommendation",
        {
            "both tasks": {"model": "mkr", "interval": 1},
            "graph task alone": {"model": "mkr", "interval": 1, "recommend": False},
        },
        claim="The recommendation task lowers the error of the predicted tails.",
        task="graph",
    ),
    "kgin-ablation": Design(
        "KGIN without intents and relations",
        _KGIN
        | {
            "without intents": {"model": "kgin", "use_intents": False},
            "without intents and relations": {"model": "kgin", "use_intents": False, "use_relations": False},
        },
        claim="Accuracy falls without intents, and further without relations.",
    ),
    "kgin-hops": Design("KGIN by hops", _KGIN, {"hops": [2, 1, 3]}, "More hops give better accuracy."),
    "kgin-intents": Design(
        "KGIN by number of intents",
        _KGIN,
        {"intents": [4, 1, 8]},
        "Several intents are better than one, and too many can hurt.",
    ),
    "kgin-independence": Design(
        "KGIN by independence loss",
        {
            "distance correlation": {"model": "kgin", "independence": "distance"},
            "mutual information": {"model": "kgin", "independence": "information"},
            "none": {"model": "kgin", "independence": "none"},
        },
        claim="The independence loss keeps the intents apart, at about the same accuracy.",
    ),
}


def ready_design(name: str) -> Design:
    if name not in READY:
        raise NotFoundError(f"There is no ready-made study {name!r}. Choose from {', '.join(READY)}.")
    return READY[name]
