"""A stand-in's parts, its fidelity and its storage."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from support import dataset_of

import kgexplain
from kgexplain import KgexplainError, import_model
from kgexplain.analysis.drivers import drivers
from kgexplain.analysis.leanings import leanings
from kgexplain.audit.stand_in import stand_in_holds
from kgexplain.data.variants import shuffle_graph
from kgexplain.models.attribution import Attribution
from kgexplain.models.base import summed_scores
from kgexplain.models.histories import Histories
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.models.stand_in.state import Manner
from kgexplain.models.stand_in.weighing import Weighing


def as_vectors(data, users, items):
    return import_model(
        data,
        user_vectors=pd.DataFrame(users).assign(user=data.users.ids),
        item_vectors=pd.DataFrame(items).assign(item=data.items.ids),
    )


def assert_exact(run):
    """The terms sum to the scores, and so do the parts, for liked and other items."""
    histories = run.histories(np.arange(12))
    scores = run.model.scores(histories)
    assert summed_scores(run.model.weighted_terms(), histories) == pytest.approx(scores, abs=1e-4)
    for items in run.lists[:12, 0], histories.item[histories.starts[:-1]]:
        found = Attribution.of(run.model, histories, items)
        assert sum(found.totals.values()) == pytest.approx(scores[np.arange(12), items], abs=1e-4)
        on_paths = [parts for parts in found.paths if parts.kind == "graph"]
        assert found.summed(on_paths, "source", scores.shape[1]).sum(1) == pytest.approx(
            found.totals["graph"], abs=1e-4
        )


@pytest.mark.parametrize("model", ["mkr", "kgin"])
def test_both_views_are_exact_and_labelled(runs, model):
    run, user = runs[model], runs[model].data.users.ids[3]
    through, own = run.through_stand_in, run.stand_in
    assert_exact(through)
    assert_exact(own)
    assert through.recommend_all().equals(run.recommend_all()) and through.exact.fidelity is None
    item = run.recommend(user)["item"][0]
    exact, found = run.explain(user, item), through.explain(user, item)
    assert found.score == exact.score and "unexplained" in found.totals and found.graph_paths
    assert exact.fidelity is None and exact.to_dict()["reasons_from"] == "model"
    assert found.by_history["value"].sum() == pytest.approx(found.score)
    assert "stand-in" in found.sentence and "stand-in" in through.audience(item).sentence
    exported = through.recommendations_with_reasons(users=[user]).iloc[0]
    assert (exported["sentence"], exported["user_fidelity"]) == (found.sentence, found.fidelity.user)
    assert (exported["reasons_from"], exported["fidelity"]) == ("stand-in", through.fidelity.share)
    with pytest.raises(KgexplainError, match="only divide"):
        own.recommend(user, beta=np.ones(len(own.intents().names)))
    with pytest.raises(KgexplainError, match="muted"):
        through.with_rules(mute=["genre"])


def test_mkr_itself_shows_no_path(runs):
    found = runs["mkr"].explain(runs["mkr"].data.users.ids[0], runs["mkr"].data.items.ids[0])
    assert found.paths == found.graph_paths == found.against == []


def test_fidelity_is_that_of_users_who_had_no_say(small):
    rng, liked = np.random.default_rng(0), small.today().train
    items = rng.standard_normal((len(small.items), 8))
    users = liked @ items + rng.standard_normal((len(small.users), 8))
    run = as_vectors(small, users, items)
    left_out = np.setdiff1d(np.arange(len(small.users)), run.explainer.fitted.users)
    shares = [len({*run.lists[u, :10]} & {*run.stand_in.lists[u, :10]}) / 10 for u in left_out]
    assert (run.fidelity.share, run.fidelity.users) == (pytest.approx(np.mean(shares)), len(left_out))
    one = run.explain(small.users.ids[left_out[0]], small.items.ids[0]).fidelity
    assert (one.user, one.user_in_fit) == (shares[0], False)

    users[left_out] = rng.standard_normal((len(left_out), 8))
    noisy = as_vectors(small, users, items)
    assert (noisy.stand_in.lists == run.stand_in.lists).all()
    assert noisy.fidelity.share < 0.3 and noisy.fidelity.sentence.startswith("Fidelity is poor.")
    assert noisy.audience(small.items.ids[noisy.lists[0, 0]]).sentence.startswith("Fidelity is poor.")
    assert noisy.last_audit().findings["stand_in"]["holds"] is False


def test_a_poor_figure_for_one_user_comes_first():
    good = Fidelity.of(np.full(9, 0.9), "all")
    assert good.label == "According to a stand-in (90% fidelity):"
    assert replace(good, user=0.3, user_in_fit=True).label.startswith("Do not rely on this")


def test_planted_leanings_are_told_apart(small, small_tables):
    facts, liked = small_tables["triples"], small.today().train

    def following(relation, data=small):
        rows = facts[facts["relation"] == relation]
        items = pd.crosstab(rows["head"], rows["tail"]).reindex(small.items.ids, fill_value=0).to_numpy(float)
        return as_vectors(data, liked @ items, items)

    popular = as_vectors(small, np.ones((len(small.users), 1)), small.today().popularity[:, None])
    runs = {"director": following("director"), "colour": following("colour"), "popular": popular}
    found = leanings(replace(run, info=replace(run.info, name=name)) for name, run in runs.items())
    assert list(found.by_relation.groupby("run", sort=False)["relation"].first())[:2] == [
        "director",
        "colour",
    ]
    assert found.by_kind.set_index(["run", "kind"])["share"]["popular", "popularity"] > 0.95
    assert found.by_activity.groupby(["run", "group"])["share"].sum().to_numpy() == pytest.approx(1)
    shares = found.by_kind.set_index(["run", "kind"])["share"]
    control = drivers(following("director", shuffle_graph(small, 0))).kinds.set_index("kind")["share"]
    assert shares["director", "graph"] > 0.5 and control["graph"] < 0.05
    said = " ".join(found.sentences)
    assert "popular leans more on “Popularity” than director" in said
    assert "colour leans more on the relation “colour” than director" in said


def test_the_reasons_hold_in_the_real_kgin(runs):
    found = stand_in_holds(runs["kgin"], 100)
    assert found["holds"] and found["evidence"]["lead_over_random"]["low"] > 0.1
    assert "cannot be asked" in stand_in_holds(runs["mkr"], 100)["verdict"]


def test_crowding_solves_its_equation(small):
    target = np.linalg.qr(np.random.default_rng(0).standard_normal((len(small.items), 6)))[0].astype(
        np.float32
    )
    histories = Histories.stored(small, np.arange(5))
    found = Weighing(small, Manner(crowding=10.0), np.ascontiguousarray(target))(histories)
    for row in range(5):
        held = target[histories.liked[[row]].indices]
        weights = np.linalg.solve(np.eye(len(held)) + 10 * held @ held.T, np.ones(len(held)))
        assert found[[row]].data == pytest.approx(weights / np.linalg.norm(weights @ held), rel=1e-4)


def test_it_finds_how_a_model_reads_dislikes_and_time():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        (f"u{user}", f"i{item}", 10**9 + 86_400 * step, rng.choice([1, 5], p=[0.3, 0.7]), "train")
        for user in range(150)
        for step, item in enumerate(rng.choice(60, 14, replace=False))
    ).set_axis(["user", "item", "timestamp", "rating", "split"], axis=1)
    data = dataset_of(rows, [(f"i{item}", "kind", f"k{item % 6}") for item in range(60)])
    items = rng.standard_normal((len(data.items), 6))
    run = as_vectors(data, (data.train + data.disliked) @ items, items)
    assert run.explainer.fitted.links.manner.dislike == 1 and run.fidelity.share > 0.9
    assert_exact(run)
    recent = csr_array(
        (0.5 ** ((data.timestamp.max() - data.timestamp) / 86_400 / 3), (data.user, data.item))
    )
    run = as_vectors(data, recent * data.train @ items, items)
    assert run.explainer.fitted.links.manner.half_life < 12 and run.fidelity.share > 0.75


def test_lists_of_repeats_are_put_down_to_buying_again():
    rng = np.random.default_rng(0)
    rows = [(f"u{user}", f"i{item}") for user in range(90) for item in rng.choice(rng.choice(80, 12), 40)]
    data = dataset_of(rows, repeats=True)
    run = import_model(data, lists=kgexplain.train(data, "most-bought").recommend_all(20))
    assert run.fidelity.share > 0.7 and run.recommendations_with_reasons(3)["kind_1"].eq("again").mean() > 0.9
    assert_exact(run.stand_in)


def test_it_is_kept_with_a_run_of_format_1(workspace, monkeypatch, call):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format1", workspace)
    run = kgexplain.load_run("mkr")
    asked = "explain", "mkr", "--user", run.data.users.ids[0], "--item", run.data.items.ids[0]
    assert "--through-stand-in" in call(*asked)
    with monkeypatch.context() as patch:
        patch.setenv("KGEXPLAIN_READ_ONLY", "1")
        unsaved = call(*asked, "--through-stand-in", "--json")
    assert not run.has_stand_in
    lists = run.stand_in.lists
    assert call(*asked, "--json")["stand_in"]["totals"] == pytest.approx(unsaved["totals"])
    run.info.stand_in_file("today").write_bytes(b"damaged")
    assert (kgexplain.load_run("mkr").stand_in.lists == lists).all()
    monkeypatch.setattr("kgexplain.runs.record.fit_stand_in", None)
    assert (kgexplain.load_run("mkr").stand_in.lists == lists).all()


def test_workers_give_the_same_reasons(runs, monkeypatch):
    monkeypatch.setattr("kgexplain.analysis.export._USERS_A_TASK", 80)
    run = runs["mkr"].through_stand_in
    alone = run.recommendations_with_reasons(2)
    shared = run.recommendations_with_reasons(2, executor=kgexplain.Executor(2))
    pd.testing.assert_frame_equal(alone, shared, atol=1e-4)
