"""How far a stand-in may be believed."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kgexplain.models.histories import Histories
from kgexplain.models.ranking import Scorer, overlap, rank

TOP = 10
POOR = 0.6
_FEWEST_USERS = 5


@dataclass(frozen=True)
class Fidelity:
    """The share of a model's top 10 that its stand-in also has in its top 10."""

    share: float | None  # the mean over users who were left out of the fit; None with too few
    low: float | None  # its 95% interval
    high: float | None
    users: int  # how many those are
    rows: str  # those that the stand-in reads: "all", "train" or "train and valid"
    user: float | None = None  # for the user at hand; None where the model has no list for them
    user_in_fit: bool | None = None  # if so, `user` flatters the stand-in

    @classmethod
    def of(cls, shares: np.ndarray, rows: str) -> "Fidelity":
        if len(shares) < _FEWEST_USERS:
            return cls(None, None, None, len(shares), rows)
        mean, margin = float(shares.mean()), float(1.96 * shares.std(ddof=1) / np.sqrt(len(shares)))
        return cls(mean, max(mean - margin, 0.0), min(mean + margin, 1.0), len(shares), rows)

    @property
    def poor(self) -> bool:
        """Overall, or for the user at hand."""
        return self.share is None or self.share < POOR or (self.user is not None and self.user < POOR)

    @property
    def label(self) -> str:
        """What opens a sentence of reasons."""
        if self.share is None:
            return "Do not rely on this: too few users to measure the stand-in. According to it:"
        if not self.poor:
            return f"According to a stand-in ({self.share:.0%} fidelity):"
        figure = f"{self.share:.0%}" if self.share < POOR else f"{self.user:.0%} for this user"
        return f"Do not rely on this: the stand-in's fidelity is poor ({figure}). According to it:"

    @property
    def sentence(self) -> str:
        where = "" if self.share is None or self.share < POOR else " for this user"
        text = (
            f"Fidelity is poor{where}. " * self.poor + "These reasons are a stand-in's, not the model's own. "
        )
        if self.share is None:
            text += "Too few users could be left out of its fit to measure it."
        else:
            text += (
                f"It reproduces {self.share:.0%} of the model's top {TOP} for {self.users:,} users left out"
            )
            text += " of its fit"
            if self.user is not None:
                among = "in the fit, which flatters it" if self.user_in_fit else "not in the fit either"
                text += f", and {self.user:.0%} for this user, who was {among}"
            text += "."
        return text + f" It reads only the {self.rows} rows, as the model seems to." * (self.rows != "all")

    @property
    def intents_sentence(self) -> str:
        return f"{self.sentence} Its intents describe the model's behaviour; the model does not use them."

    def beside(self, text: str) -> str:
        """`text` with `sentence`, which comes first where it is a warning."""
        return f"{self.sentence} {text}" if self.poor else f"{text} {self.sentence}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"poor": self.poor, "sentence": self.sentence}


def reproduced(model: Scorer, stand_in: Scorer, histories: Histories) -> np.ndarray:
    """[n] the share of each top 10; NaN where the model lists nothing."""
    wanted = rank(model, histories, TOP)[0]
    return np.where(wanted[:, 0] >= 0, overlap(wanted, rank(stand_in, histories, TOP)[0]), np.nan)
