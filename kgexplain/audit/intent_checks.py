"""Do the intents matter, do they hold across seeds, and are they the planted ones?"""

from dataclasses import replace

import numpy as np

from kgexplain.audit.finding import (
    Finding,
    describe_gain,
    interval,
    judged,
    not_applicable,
    paired_gain,
)
from kgexplain.evaluation.metrics import K
from kgexplain.evaluation.protocols import HeldOut
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import overlap, rank

NO_INTENTS = "This model has no intents."
_SWAPS = 3
_STEADY = 0.7  # the agreement beyond chance (Cohen's κ) that counts as holding
_RECOVERED = 0.8


def intents_matter(model: Model, most_users: int) -> Finding:
    """Give each user another user's β, and see what held-out accuracy and the top 10 do."""
    question = "Do the intents matter?"
    if (intents := model.intents) is None:
        return not_applicable(question, NO_INTENTS)
    held_out = HeldOut(model.data, most_users=most_users)
    if not len(held_out.users):
        return not_applicable(question, "There are no held-out rows to tell whether the intents matter.")
    rng, beta = np.random.default_rng(0), intents.beta(held_out.histories)
    own = held_out.lists(model.scores)
    swapped = [
        rank(model.scores, replace(held_out.histories, beta=rng.permutation(beta)), K)[0]
        for _ in range(_SWAPS)
    ]
    result = paired_gain(held_out.ndcg(own), np.mean([held_out.ndcg(lists) for lists in swapped], 0))
    changed = interval(1 - np.mean([overlap(own[:, :10], lists[:, :10]) for lists in swapped], 0))
    figures = describe_gain(result, "when users get one another’s β")
    figures += f", and {changed['mean']:.0%} of the top 10 changes."
    no = "The intents make no clear difference, so read no meaning into α and β"
    holds, opening = judged(result["users"], result["clear"], "The intents matter", no)
    return Finding(
        question=question,
        holds=holds,
        verdict=f"{opening}. {figures}",
        evidence=result | {"top10_changed": changed},
    )


def intents_hold(model: Model, retrained: list[np.ndarray]) -> Finding:
    """Compare each user's leading relation with theirs under other seeds (`by_relation` of each)."""
    question = "Do the intents hold across seeds?"
    if (intents := model.intents) is None:
        return not_applicable(question, NO_INTENTS)
    if len(model.data.relations) < 2:
        return not_applicable(question, "With one relation, every intent is that relation.")
    own, count = intents.by_relation(Histories.stored(model.data)).argmax(1), len(model.data.relations)
    others = [weights.argmax(1) for weights in retrained]
    agreement = interval(np.mean([own == other for other in others], 0))
    usual = np.bincount(own, minlength=count) / len(own)
    chance = float(np.mean([usual[other].mean() for other in others]))
    holds = chance < 0.98 and (agreement["mean"] - chance) / (1 - chance) >= _STEADY
    opening = (
        "The intents hold across seeds."
        if holds
        else "The intents do not tell users apart the same way across seeds."
    )
    verdict = (
        f"{opening} {agreement['mean']:.0%} of users keep their leading relation under {len(others)} other "
        f"seeds; chance gives {chance:.0%}."
    )
    return Finding(
        question=question, holds=holds, verdict=verdict, evidence={"agreement": agreement, "chance": chance}
    )


def planted_motives(model: Model) -> Finding:
    """On simulated users: is the planted relation the one with the largest Σ_p β α?"""
    question, data = "Are the planted motives found?", model.data
    planted = {user: motive for user, motive in data.notes.get("planted", {}).items() if user in data.users}
    if not planted:
        return not_applicable(question, "This dataset has no planted motives.")
    if (intents := model.intents) is None:
        return not_applicable(question, NO_INTENTS)
    found = data.relations.ids[
        intents.by_relation(Histories.stored(data, data.users.indexes(planted))).argmax(1)
    ]
    motives = np.array(list(planted.values()), object)
    recovered = interval(found == motives)
    table = {
        motive: {
            relation: int((found[motives == motive] == relation).sum()) for relation in data.relations.ids
        }
        for motive in sorted(set(motives))
    }
    holds = recovered["mean"] >= _RECOVERED
    verdict = (
        f"The planted motives are {'found' if holds else 'not reliably found'}: for "
        f"{recovered['mean']:.0%} of the simulated users, the planted relation has the most intent weight."
    )
    return Finding(
        question=question, holds=holds, verdict=verdict, evidence={"recovered": recovered, "table": table}
    )
