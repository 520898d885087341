"""Does the graph help, and which relations do? Both compare with retraining on shuffled facts."""

import numpy as np

from kgexplain.audit.finding import FEWEST_USERS, Finding, describe_gain, judged, not_applicable, paired_gain
from kgexplain.evaluation.protocols import HeldOut

NO_GRAPH = "This run uses no graph."


def graph_helps(held_out: HeldOut, actual: np.ndarray, shuffled: list[np.ndarray]) -> Finding:
    """`actual` and each of `shuffled` are NDCG@20 by held-out user.

    The control is the best shuffle. An interval over users does not cover a lucky graph or training run.
    """
    question = "Does the graph help?"
    if not shuffled:
        return not_applicable(question, NO_GRAPH)
    control = max(shuffled, key=np.ndarray.mean)
    lengths = np.diff(held_out.data.train.indptr)[held_out.users]
    longest = int(np.quantile(lengths, 1 / 3))
    short = lengths <= longest
    overall, few = paired_gain(actual, control), paired_gain(actual[short], control[short])
    holds, opening = judged(
        len(actual), overall["clear"], "The graph helps", "The graph does not clearly help"
    )
    verdict = (
        f"{opening}. {describe_gain(overall, 'for the same model on the best of three shuffled graphs')}."
    )
    if few["users"] >= FEWEST_USERS:
        verdict += (
            f" For users with up to {longest} items it "
            f"{'helps' if few['clear'] else 'does not clearly help'} "
            f"({few['actual']:.3f} against {few['control']:.3f})."
        )
    evidence = {"overall": overall, "short_histories": few | {"up_to": longest}}
    return Finding(question=question, holds=holds, verdict=verdict, evidence=evidence)


def relations_that_matter(held_out: HeldOut, actual: np.ndarray, shuffled: dict[int, np.ndarray]) -> Finding:
    """`shuffled` holds NDCG@20 by user after retraining with one relation's facts shuffled."""
    question, relations = "Which relations matter?", held_out.data.relations
    if not shuffled:
        return not_applicable(question, NO_GRAPH)
    results = [
        {"relation": relations.ids[relation], "name": relations.names[relation]}
        | paired_gain(actual, control)
        for relation, control in shuffled.items()
    ]
    results.sort(key=lambda result: -result["gain"]["mean"])
    clear = [result["name"] for result in results if result["clear"]]
    falls = f"Accuracy clearly falls when one of these is shuffled: {', '.join(clear)}"
    holds, verdict = judged(
        len(actual), bool(clear), falls, "Shuffling any single relation makes no clear difference"
    )
    verdict += "."
    if len(results) < len(relations):
        verdict += f" The {len(results)} largest of {len(relations)} relations were tested."
    return Finding(question=question, holds=holds, verdict=verdict, evidence={"relations": results})
