"""How a what-if moved each item, in words and marks."""

from collections.abc import Collection

import pandas as pd


def move_table(moves: pd.DataFrame, k: int, removed: Collection[str]) -> pd.DataFrame:
    """`what_if`'s table with a `change` column, such as "▲ 3" or "▼ 12, out of the top 10"."""
    rows = zip(moves["item"], moves["was"], moves["rank"], strict=True)
    return moves.assign(change=[_mark(was, rank, k, item in removed) for item, was, rank in rows])


def describe_move(was: int | None, rank: int | None) -> str:
    if rank is None:
        return "is not ranked, as the user has or had it"
    if was is None or was == rank:
        return f"{'stays' if was else 'now stands'} at rank {rank:,}"
    return f"{'rises' if rank < was else 'falls'} from rank {was:,} to rank {rank:,}"


def _mark(was: int, rank: int, k: int, is_removed: bool) -> str:
    if pd.isna(rank):
        return "removed" if is_removed else "now in the history"
    if pd.isna(was) or was == rank:
        return "new" if pd.isna(was) else "="
    crossing = ", new" if rank <= k < was else f", out of the top {k}" if was <= k < rank else ""
    return f"{'▲' if rank < was else '▼'} {abs(was - rank):,}{crossing}"
