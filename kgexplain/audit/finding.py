"""One audit result, and the rule by which a difference counts."""

from typing import Any, TypedDict

import numpy as np

from kgexplain.evaluation.metrics import bootstrap

SMALLEST_GAIN = 0.01  # of the score compared against; less is not worth a claim, however certain
FEWEST_USERS = 20


class Finding(TypedDict):
    """Plain values, so that it can be stored and printed as JSON."""

    question: str
    holds: bool | None  # None: the question does not apply, or cannot be answered on this data
    verdict: str
    evidence: dict[str, Any]


def not_applicable(question: str, why: str) -> Finding:
    return Finding(question=question, holds=None, verdict=why, evidence={})


def judged(users: int, clear: bool, yes: str, no: str) -> tuple[bool | None, str]:
    """Whether a finding holds, and its opening words."""
    if users < FEWEST_USERS:
        return None, f"There are too few users to tell: {users}, where it takes {FEWEST_USERS}"
    return clear, yes if clear else no


def interval(values: np.ndarray) -> dict[str, float]:
    """{mean, low, high}, with a 95% bootstrap interval over users."""
    return bootstrap(values)._asdict()


def paired_gain(actual: np.ndarray, control: np.ndarray) -> dict[str, Any]:
    """Per-user NDCG@20 against a control. `clear`: its interval is above zero, and it is at least 1%."""
    gain = interval(actual - control)
    own, base = (float(values.mean()) if len(values) else 0.0 for values in (actual, control))
    clear = len(actual) >= FEWEST_USERS and gain["low"] > 0 and gain["mean"] >= SMALLEST_GAIN * base
    return {"users": len(actual), "actual": own, "control": base, "gain": gain, "clear": bool(clear)}


def describe_gain(result: dict[str, Any], control: str) -> str:
    gain = result["gain"]
    slight = gain["low"] > 0 and gain["mean"] < SMALLEST_GAIN * result["control"]
    size = f"; under {SMALLEST_GAIN:.0%} of the accuracy" if slight else ""
    return (
        f"Over {result['users']:,} users, NDCG@20 is {result['actual']:.3f}, "
        f"against {result['control']:.3f} {control} "
        f"(difference {gain['mean']:+.3f}, 95% interval {gain['low']:+.3f} to {gain['high']:+.3f}{size})"
    )
