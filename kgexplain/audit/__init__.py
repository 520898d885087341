"""When to trust a run's explanations: checks on held-out rows, each with a verdict in plain words."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kgexplain import workspace
from kgexplain.audit.faithfulness import faithfulness, path_quality, paths_finding, sample_cases
from kgexplain.audit.finding import Finding
from kgexplain.audit.graph_checks import graph_helps, relations_that_matter
from kgexplain.audit.intent_checks import intents_hold, intents_matter, planted_motives
from kgexplain.audit.stand_in import stand_in_holds
from kgexplain.data.dataset import Dataset
from kgexplain.data.variants import borrow_validation, shuffle_graph
from kgexplain.errors import KgexplainError
from kgexplain.evaluation.protocols import HeldOut
from kgexplain.jobs.executor import Executor
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.ops.jit import quiet_numpy
from kgexplain.runs.record import TrainedRun
from kgexplain.training.trainer import fit

MOST_RELATIONS = 8
_SHUFFLES, _OTHER_SEEDS = 3, 2
_MOST_USERS = 20_000


@dataclass(frozen=True)
class Audit:
    """Findings by key: intents, faithfulness, paths, planted and, once complete, graph, relations, seeds.

    A run with a stand-in then also has stand_in. An imported run has stand_in, import, intents and graph.
    """

    findings: dict[str, Finding]

    @property
    def complete(self) -> bool:
        return "graph" in self.findings

    @property
    def graph_helps(self) -> bool | None:
        """None until the checks that retrain have run, and for an imported model."""
        return (
            bool(self.findings["graph"]["holds"]) if self.complete and "import" not in self.findings else None
        )

    @property
    def intents_matter(self) -> bool:
        return bool(self.findings["intents"]["holds"])

    def __repr__(self) -> str:
        return "\n\n".join(f"{found['question']}\n  {found['verdict']}" for found in self.findings.values())

    def to_dict(self) -> dict[str, Any]:
        return {"graph_helps": self.graph_helps, "intents_matter": self.intents_matter} | self.findings


@quiet_numpy()
def cheap_checks(model: Model, judged: Model, users: int = 2000, cases: int = 40) -> dict[str, Finding]:
    """The checks that need no retraining. `judged` is the model as it stood with rows held out."""
    sampled = sample_cases(model, cases) if model.reads_history else []
    return {
        "intents": intents_matter(judged, users),
        "faithfulness": faithfulness(model, sampled),
        "paths": path_quality(model, sampled),
        "planted": planted_motives(model),
    }


def last_audit(run: TrainedRun) -> Audit:
    """The stored full audit if there is one, else the cheap checks from the end of training."""
    try:
        findings = json.loads(_file(run).read_bytes())
    except (OSError, ValueError):
        findings = dict(run.info.checks)
    with suppress(KeyError, TypeError):  # format 1 counted "liked together" among the paths
        findings["paths"] = paths_finding(findings["paths"]["evidence"])
    return Audit(findings)


def audit(
    run: TrainedRun, executor: Executor | None = None, progress: Callable[[float, str], None] | None = None
) -> Audit:
    """Run every check, retraining up to 13 times, and store the result beside a saved run."""
    run = run.measured
    if not run.can("exact"):  # an imported model cannot be trained again, and the rest was checked on import
        return last_audit(run)
    report = progress or (lambda fraction, message: None)
    if saved := bool(run.info.digest) and run.info.folder.is_dir():
        workspace.check_writable("checkpoints")
    report(0.0, "Checking intents and explanations")
    # Retraining is judged by ranking, on the run's own split.
    settings = run.info.config | {"protocol": "ranking"}
    judged = run.model
    if not (run.data.test.nnz or run.data.valid.nnz) or settings != run.info.config:
        data = run.data if run.data.valid.nnz else borrow_validation(run.data)
        judged = fit(data, run.info.model, settings, seed=run.info.seed).model
    held_out = HeldOut(judged.data, most_users=_MOST_USERS)
    if not len(held_out.users):
        raise KgexplainError(f"The run {run.name!r} cannot be audited: no user has a row to hold out.")
    cheap = cheap_checks(run.model, judged, _MOST_USERS, cases=200)

    plan, results = _plan(judged, run.info.seed), {}
    report(0.05, f"Retraining {len(plan)} times")
    for position, result in (executor or Executor()).map(
        _retrain, (judged.data, run.info.model, settings), plan
    ):
        results[plan[position]] = result
        report(0.05 + 0.95 * len(results) / len(plan), f"Retrained {len(results)} of {len(plan)}")

    actual = held_out.ndcg(held_out.lists(judged.scores))
    by_relation = {task.subject: results[task] for task in plan if task.check == "relation"}
    findings = {
        "graph": graph_helps(held_out, actual, [results[task] for task in plan if task.check == "graph"]),
        "relations": relations_that_matter(held_out, actual, by_relation),
        "intents": cheap["intents"],
        "seeds": intents_hold(judged, [results[task] for task in plan if task.check == "seed"]),
    } | cheap
    if run.can("stand_in"):
        report(1.0, "Checking the stand-in")
        findings["stand_in"] = stand_in_holds(run.today, cases=200)
    if saved:
        with workspace.whole_file(_file(run)) as draft:
            draft.write_text(json.dumps(findings))
    return Audit(findings)


class _Task(NamedTuple):
    check: str  # graph, relation or seed
    seed: int
    subject: int = 0  # which shuffle, or which relation


def _plan(model: Model, seed: int) -> list[_Task]:
    if not (model.reads_graph and len(model.data.triples)):
        return []
    largest = np.argsort(-np.bincount(model.data.triples[:, 1]), kind="stable")[:MOST_RELATIONS]
    plan = [_Task("graph", seed, repeat) for repeat in range(_SHUFFLES)]
    plan += [_Task("relation", seed, int(relation)) for relation in largest]
    return plan + [_Task("seed", seed + 1 + repeat) for repeat in range(_OTHER_SEEDS if model.intents else 0)]


def _retrain(shared: tuple[Dataset, str, dict[str, Any]], task: _Task) -> np.ndarray:
    """NDCG@20 by held-out user; for another seed, each user's relation weights."""
    data, model, settings = shared
    if task.check != "seed":
        data = shuffle_graph(data, task.subject, task.subject if task.check == "relation" else None)
    trained = fit(data, model, settings, seed=task.seed).model
    if task.check == "seed":
        return trained.require_intents().by_relation(Histories.stored(data))
    held_out = HeldOut(data, most_users=_MOST_USERS)
    return held_out.ndcg(held_out.lists(trained.scores))


def _file(run: TrainedRun) -> Path:
    return run.info.folder / f"audit-{run.info.digest[:16]}.json"
