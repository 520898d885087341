import json
from dataclasses import replace

import numpy as np
import pytest

from kgexplain import Executor, import_dataset, load_run, train
from kgexplain.audit.finding import paired_gain
from kgexplain.audit.graph_checks import graph_helps
from kgexplain.data.dataset import TRAIN
from kgexplain.data.graph import Graph
from kgexplain.data.variants import shuffle_graph
from kgexplain.evaluation.protocols import HeldOut
from kgexplain.models.ranking import overlap

HERE = Executor(workers=1)
BRIEF = {"epochs": 2, "dim": 8}


def test_beating_the_average_shuffle_is_not_enough(small):
    held_out = HeldOut(small)
    actual = np.full(len(held_out.users), 0.30)
    assert graph_helps(held_out, actual, [actual - 0.05, actual - 0.04])["holds"]
    assert not graph_helps(held_out, actual, [actual - 0.05, actual + 0.01])["holds"]


def test_a_graph_behind_the_behaviour_passes_and_the_audit_is_stored(small_tables):
    import_dataset("small", **small_tables)
    run = train("small", name="run")
    assert run.last_audit().graph_helps is None
    audit = run.audit(HERE)
    assert audit.graph_helps is True and audit.intents_matter is True
    assert all(finding["holds"] for finding in audit.findings.values())
    by_relation = {
        row["relation"]: row["clear"] for row in audit.findings["relations"]["evidence"]["relations"]
    }
    assert by_relation == {"director": True, "genre": True, "colour": False}
    assert load_run("run").last_audit().to_dict() == json.loads(json.dumps(audit.to_dict(), allow_nan=False))
    assert not train("small", name="run", seed=1, replace=True).last_audit().complete


def test_a_shuffled_graph_fails(small):
    audit = train(shuffle_graph(small, seed=9)).audit(HERE)
    assert audit.graph_helps is False and audit.intents_matter is False
    assert not audit.findings["planted"]["holds"]


def test_plain_kgin_is_told_apart_from_grounded(runs):
    checks = runs["kgin"].info.checks
    assert not checks["intents"]["holds"] and checks["paths"]["evidence"]["carried"]["mean"] < 0.5
    assert "read no meaning" in runs["kgin"].intents().verdict


@pytest.mark.parametrize(
    ("model", "settings"), [("mkr", BRIEF | {"protocol": "ctr"}), ("ease", {}), ("popular", {})]
)
def test_any_run_can_be_audited(small, model, settings):
    audit = train(small, model, settings=settings).audit(HERE)
    assert audit.intents_matter is False and audit.findings["intents"]["holds"] is None
    assert (audit.findings["graph"]["holds"] is None) == (model != "mkr")


def test_a_dataset_without_held_out_rows_lends_some(small):
    run = train(replace(small, split=np.full_like(small.split, TRAIN)), settings=BRIEF)
    assert run.info.measured_on == "valid" and run.info.checks["intents"]["holds"]
    assert run.audit(HERE).graph_helps


def test_shuffling_keeps_the_graphs_shape(small):
    shuffled = shuffle_graph(small, 0, relation=1)
    assert sorted(Graph.of(shuffle_graph(small)).degree) == sorted(Graph.of(small).degree)
    assert set(small.triples[(shuffled.triples != small.triples).any(1), 1]) == {1}


def test_a_gain_must_be_certain_and_worth_a_claim():
    control = np.random.default_rng(0).random(500)
    assert paired_gain(control + 0.02, control)["clear"]
    assert not paired_gain(control + 0.001, control)["clear"]
    assert not paired_gain(np.roll(control, 1) + 0.01, control)["clear"]
    assert not paired_gain(control[:5] + 0.5, control[:5])["clear"]


def test_overlap_ignores_padding():
    assert list(
        overlap(np.array([[1, 2, 3, 4], [5, 6, -1, -1]]), np.array([[4, 9, 8, 7], [6, -1, -1, -1]]))
    ) == [0.25, 0.5]


def test_liked_together_is_no_graph_path_even_in_a_stored_verdict(runs):
    kinds = {"graph": {"mean": 0.02}, "together": {"mean": 0.98}}
    evidence = {"by_kind": kinds, "coverage": {"mean": 1}, "through_hubs": {"mean": 0.5}}
    stored = {"paths": {"holds": True, "verdict": "Paths decide the ranking.", "evidence": evidence}}
    found = (
        replace(runs["ease"], info=replace(runs["ease"].info, checks=stored)).last_audit().findings["paths"]
    )
    assert found["holds"] is False and "2% of a top-10 score" in found["verdict"]


def test_under_twenty_users_a_large_lead_is_too_few_to_tell(small):
    found = graph_helps(HeldOut(small, most_users=12), np.linspace(0.5, 0.7, 12), [np.full(12, 0.2)])
    assert found["holds"] is None and found["verdict"].startswith("There are too few users to tell: 12")
