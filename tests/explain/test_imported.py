"""Another system's lists and vectors as a run, with real output of implicit's ALS."""

import numpy as np
import pandas as pd
import pytest
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from support import dataset_of
from threadpoolctl import threadpool_limits

import kgexplain
from kgexplain import KgexplainError, import_model


def fitted(liked):
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors=12, regularization=1.0, random_state=0, num_threads=1)
        model.fit(csr_matrix(liked), show_progress=False)
    return model


def vectors_of(model, data):
    return {
        "user_vectors": pd.DataFrame(model.user_factors, pd.Index(data.users.ids, name="user")).reset_index(),
        "item_vectors": pd.DataFrame(model.item_factors, pd.Index(data.items.ids, name="item")).reset_index(),
    }


def lists_of(model, data, liked, length=40):
    top, scores = model.recommend(np.arange(len(data.users)), csr_matrix(liked), N=length)
    columns = {
        "user": data.users.ids.repeat(length),
        "item": data.items.ids[top.ravel()],
        "score": scores.ravel(),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def als(small):
    return fitted(small.today().train)


@pytest.fixture(scope="module")
def from_vectors(small, als):
    return import_model(small, **vectors_of(als, small))


def test_vectors_give_implicits_own_lists_and_its_scores_are_reached(small, als, from_vectors):
    theirs, ours = lists_of(als, small, small.today().train, 10), from_vectors.recommend_all()
    assert list(ours["item"]) == list(theirs["item"])
    assert from_vectors.fidelity.share > 0.9 and from_vectors.fidelity.rows == "all"
    for user, item, score in theirs[::300].itertuples(index=False):
        found = from_vectors.explain(user, item)
        assert found.score == pytest.approx(score, abs=1e-5) == sum(part.value for part in found.parts)
        assert abs(found.totals["unexplained"]) < 0.1 * score and found.paths
        assert found.sentence.startswith("According to a stand-in") and found.fidelity.user >= 0.6


def test_the_named_history_items_move_the_real_model(small, als, from_vectors):
    liked, rng, drops = csr_matrix(small.today().train), np.random.default_rng(0), []
    for user in range(30):
        item = from_vectors.lists[user, 0]
        named = from_vectors.explain(small.users.ids[user], small.items.ids[item]).by_history["item"][:3]
        scores = []
        for removed in [], small.items.indexes(named), rng.choice(liked[user].indices, 3, replace=False):
            row = liked[user].toarray()
            row[0, removed] = 0
            scores.append(als.recalculate_user(0, csr_matrix(row)) @ als.item_factors[item])
        drops.append(scores[0] - np.array(scores[1:]))
    named, random = np.mean(drops, 0)
    assert named > 2.5 * random > 0


@pytest.mark.parametrize("source", ["scores", "ranks"])
def test_a_stand_in_from_lists_answers_for_users_that_they_lack(small, als, source):
    lists = lists_of(als, small, small.today().train)
    lists["rank"] = lists.groupby("user").cumcount()
    withheld = lists["user"].isin(small.users.ids[:25])
    run = import_model(small, lists=lists[~withheld].drop(columns="rank" if source == "scores" else "score"))
    assert run.recommend(small.users.ids[0]).empty
    assert "No list holds a test item" in run.info.checks["import"]["verdict"]
    wanted = lists[withheld & (lists["rank"] < 10)]
    share = len(wanted.merge(run.stand_in.recommend_all(), on=["user", "item"])) / len(wanted)
    assert share > 0.7 and share == pytest.approx(run.fidelity.share, abs=0.12)


def test_a_model_of_the_training_rows_is_not_explained_by_later_ones(small):
    run = import_model(small, **vectors_of(fitted(small.train), small))
    assert run.fidelity.rows == "train" and run.fidelity.share > 0.9
    user = int(np.diff(small.test.indptr).argmax())
    found = run.explain(small.users.ids[user], small.items.ids[run.lists[user, 0]])
    later = found.by_history["item"].isin(small.items.ids[small.test[[user]].indices])
    assert later.any() and not found.by_history["value"][later].any()


def test_lists_stay_as_they_came_and_strangers_are_reported():
    rows = [(user, item, "train") for user in "abc" for item in "pq"] + [
        ("d", "r", "test"),
        ("a", "s", "test"),
    ]
    given = [("a", "s", 0.5), ("a", "r", 0.5), ("a", "ghost", 0.4), ("a", "p", -1), ("a", "s", 0.1)]
    given += [("d", "q", 7), ("nobody", "p", 1), ("d", "p", -np.inf)]
    run = import_model(dataset_of(rows), lists=pd.DataFrame(given, columns=["user", "item", "score"]))
    for view in run, run.backtest:  # a tie, an item that the user has, and a user without training rows
        listed = view.recommend_all()
        assert list(listed["user"] + listed["item"]) == ["as", "ar", "ap", "dq"]
        assert list(listed["score"]) == pytest.approx([0.5, 0.5, -1, 7])
        for user, item, score in listed[["user", "item", "score"]].itertuples(index=False):
            assert sum(view.explain(user, item).totals.values()) == pytest.approx(score, abs=1e-5)
    assert run.metrics["hit@20"] == 0.5 and not run.info.verified
    unknown = run.info.checks["import"]["evidence"]["unknown"]
    assert unknown == {
        "users": {"count": 1, "examples": ["nobody"]},
        "items": {"count": 1, "examples": ["ghost"]},
    }
    absent = run.explain("a", "q")
    assert absent.rank is None and "does not list" in absent.sentence and np.isfinite(absent.score)
    assert run.explain("a", "s").sentence.startswith("Do not rely on this")
    assert list(run.with_rules(exclude=["s"]).recommend("a")["item"]) == ["r", "p"]


def test_vectors_are_read_as_people_save_them(small, als, from_vectors, tmp_path):
    users, items = vectors_of(als, small).values()
    users.assign(note="text").to_csv(tmp_path / "users.csv", sep=";", decimal=",")  # with row numbers
    pd.DataFrame({"item_id": items["item"], "factors": list(als.item_factors)}).to_parquet(
        tmp_path / "i.parquet"
    )
    run = import_model(small, user_vectors=tmp_path / "users.csv", item_vectors=tmp_path / "i.parquet")
    assert (run.lists == from_vectors.lists).all()
    users.set_index("user").rename_axis(None).to_csv(tmp_path / "users.csv")
    items[1:].to_csv(tmp_path / "items.txt", sep=" ", header=False, index=False)
    run = import_model(small, user_vectors=tmp_path / "users.csv", item_vectors=tmp_path / "items.txt")
    assert "Items without a vector: 1 of" in run.info.checks["import"]["verdict"] and 0 not in run.lists
    unaffected = (from_vectors.lists != 0).all(1)
    assert (run.lists == from_vectors.lists)[unaffected].all()


def test_bad_files_name_their_fault(small, als):
    lists, (users, items) = lists_of(als, small, small.train, 3), vectors_of(als, small).values()
    cases = {
        "either lists": {"lists": lists, "user_vectors": users},
        "rank or a score": {"lists": lists[["user", "item"]]},
        "No item of the lists": {"lists": lists.assign(item="x" + lists["item"])},
        "'high' under 'score'": {"lists": lists.assign(score=["high", *lists["score"][1:].astype(str)])},
        "12 numbers, and an item's has 11": {"user_vectors": users, "item_vectors": items.iloc[:, :-1]},
        "a second vector": {"user_vectors": pd.concat([users, users[:1]]), "item_vectors": items},
        "not a usable number": {
            "user_vectors": users.replace(users.iloc[3, 2], np.inf),
            "item_vectors": items,
        },
    }
    for message, files in cases.items():
        with pytest.raises(KgexplainError, match=message):
            import_model(small, **files)


def test_the_commands_on_an_imported_run(small, small_tables, als, call, tmp_path, monkeypatch):
    kgexplain.import_dataset("small", **small_tables)
    lists_of(als, small, small.today().train).to_csv(file := tmp_path / "lists.csv", index=False)
    made = call("import-model", "small", "--name", "als", "--lists", file, "--json")
    assert made["run"] == "als" and made["fidelity"] > 0.7 and "ndcg@20" in made["metrics"]
    assert "already" in call("import-model", "small", "--name", "als", "--lists", file, code=2)
    assert "cannot be trained" in call("train", "small", "--model", "imported-lists", code=2)
    call("train", "small", "--model", "ease")
    monkeypatch.setattr("kgexplain.runs.record.fit_stand_in", None)  # it is stored
    monkeypatch.setattr("kgexplain.audit.fit", None)
    user = small.users.ids[0]
    for command in (
        ["list"],
        ["evaluate", "als"],
        ["audit", "als"],
        ["compare", "als", "small-ease", "--user", user],
    ):
        assert "unverified" in call(*command)
    item = call("recommend", "als", "--user", user, "--json")[0]["item"]
    asked = "als", "--user", user, "--item", item
    for command in (
        ["explain", *asked],
        ["why-not", *asked],
        ["audience", "als", "--item", item],
        ["intents", "als"],
    ):
        found = call(*command, "--json")
        assert found["reasons_from"] == "stand-in" and found["fidelity"]["share"] == made["fidelity"]
        assert "stand-in's, not the model's own" in call(*command)
    assert "stand-in" in call("segments", "als") and call("changes", "als", "small-ease", "--user", user)
    call("report", "als", "--out", tmp_path / "als.html")
    assert "unverified" in (page := (tmp_path / "als.html").read_text()) and "stand-in" in page
    assert "stand-in" in call("recommend", "als", "--user", user, "--add", item, code=2)
    assert call("recommend", "als", "--add", item, "--stand-in", "--json")

    before = call("explain", *asked, "--json")
    call("export-run", "als", tmp_path / "als.kgrun")
    monkeypatch.undo()
    monkeypatch.setenv("KGEXPLAIN_HOME", str(tmp_path / "elsewhere"))
    call("import-run", tmp_path / "als.kgrun")
    assert kgexplain.load_run("als").has_stand_in and call("explain", *asked, "--json") == before
