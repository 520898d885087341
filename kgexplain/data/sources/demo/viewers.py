"""What the demo's simulated viewers have besides their motives: ratings, dates and attributes."""

import numpy as np
import pandas as pd

from kgexplain.data.sources.simulate import NOISE

_LAST_DAY, _DAYS = pd.Timestamp("2025-12-31"), 365
_MOST_DISLIKES = 3
_CLUB_SHARE = {"directed by": 0.7, "music by": 0.4}  # of those with this motive; a tenth of the others


def ratings_log(likes: pd.DataFrame, genres: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A year of ratings: 4 or 5 for a motive, 3 for a chance pick, and 1 or 2 within a disliked genre."""
    rating = np.where(likes["motive"] == NOISE, 3, rng.integers(4, 6, len(likes)))
    has_genre = pd.crosstab(genres["head"], genres["tail"]) > 0
    films, members = has_genre.index, has_genre.to_numpy()
    dislikes = []
    for user, items in likes.groupby("user")["item"]:
        own = films.isin(items)
        # One of the genres of which the viewer likes the smallest share.
        genre = np.argmin(
            members[own].sum(0) / members.sum(0) + rng.random(members.shape[1]) / members.sum(0)
        )
        tried = rng.permutation(films[members[:, genre] & ~own])[: rng.integers(_MOST_DISLIKES + 1)]
        dislikes += [(user, item, rng.integers(1, 3)) for item in tried]
    columns = ["user", "item", "rating"]
    log = pd.concat([likes.assign(rating=rating)[columns], pd.DataFrame(dislikes, columns=columns)])
    evening = pd.to_timedelta(rng.integers(18 * 60, 24 * 60, len(log)), "min")
    log["timestamp"] = _LAST_DAY - pd.to_timedelta(rng.integers(_DAYS, size=len(log)), "D") + evening
    return log.sort_values("timestamp", kind="stable", ignore_index=True)


def attributes(planted: dict[str, str], rng: np.random.Generator) -> pd.DataFrame:
    """Membership goes with the motive; age and device go with nothing."""
    in_club = rng.random(len(planted)) < [_CLUB_SHARE.get(motive, 0.1) for motive in planted.values()]
    return pd.DataFrame(
        {
            "user": list(planted),
            "membership": np.where(in_club, "Film club", "Standard"),
            "age": rng.choice(["18 to 29", "30 to 44", "45 to 59", "60 and over"], len(planted)),
            "watches on": rng.choice(["TV", "Laptop", "Phone"], len(planted), p=[0.5, 0.3, 0.2]),
        }
    )
