"""Finding the graph paths between an item and a history."""

from collections.abc import Iterator

import numpy as np
from numba import uint32
from scipy.sparse import csr_array

from kgexplain.data.graph import Graph
from kgexplain.ops.jit import kernel
from kgexplain.ops.sparse import entries_of

# Paths of up to two steps are all found. For each greater length, the search stops at these bounds.
MOST_LONG_PATHS = 5_000
MOST_EDGES_TRIED = 400_000


def short_paths(
    graph: Graph, histories: csr_array, rows: np.ndarray, pair: np.ndarray, first: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The paths of one step, then of two, that leave by the edge `first[n]` for the history `rows[pair[n]]`.

    For each length: the paths' pairs, and their [paths, length] edges.
    """
    has, found = histories.astype(bool).toarray(), list[tuple[np.ndarray, np.ndarray]]()
    kept = graph.target[first] != graph.source[first]
    pair, first = pair[kept], first[kept]
    owner, second = entries_of(graph.starts, graph.target[first])
    for of, edges in (np.arange(len(first)), first), (owner, second):
        end = graph.target[edges]
        ends = np.flatnonzero((end < graph.n_items) & has[rows[pair][of], np.minimum(end, graph.n_items - 1)])
        ends = ends[(end[ends] != graph.source[first[of[ends]]]) & (end[ends] != graph.source[edges[ends]])]
        route = np.column_stack([first[of[ends]], edges[ends]][-1 - len(found) :]).astype(np.int32)
        found.append((pair[of[ends]], route))
    return found


def paths_of_pairs(
    graph: Graph, histories: csr_array, rows: np.ndarray, items: np.ndarray, longest: int
) -> Iterator[tuple[int, np.ndarray]]:
    """`find_paths` for the item `items[n]` and the history `rows[n]`: n, and its paths of one length."""
    for pair, (row, item) in enumerate(zip(rows, items, strict=True)):
        history = histories.indices[histories.indptr[row] : histories.indptr[row + 1]]
        yield from ((pair, found) for found in find_paths(graph, history, item, longest) if len(found))


def find_paths(graph: Graph, history: np.ndarray, item: int, longest: int) -> list[np.ndarray]:
    """For each length from 1, [paths, length] edges from `item` to a history item, visiting no node twice.

    The item's least crowded neighbours are searched first, so a search that is cut short loses paths
    through hubs, which carry least.
    """
    distance = np.full(graph.n_nodes, longest, np.int32)  # steps to the history; at least that for the rest
    distance[history] = 0
    _spread(graph.starts, graph.target, distance, longest - 2)
    first = graph.edges_of(item).astype(np.int32)
    first = first[np.argsort(graph.degree[graph.target[first]], kind="stable")]
    found = []
    for length in range(1, longest + 1):
        tries = len(first) + int(graph.degree[graph.target[first]].sum()) if length <= 2 else MOST_EDGES_TRIED
        out = np.empty((tries if length <= 2 else MOST_LONG_PATHS, length), np.int32)
        found.append(out[: _search(graph.starts, graph.target, distance, item, first, tries, out)].copy())
    return found


@kernel("n1, n1, n1, i8", parallel=False)
def _spread(starts: np.ndarray, target: np.ndarray, distance: np.ndarray, depth: int) -> None:
    for step in range(depth):
        for node in range(len(distance)):
            if distance[node] == step:
                for edge in range(starts[node], starts[node + 1]):
                    onward = uint32(target[uint32(edge)])
                    distance[onward] = min(distance[onward], step + 1)


@kernel("n1, n1, n1, i8, n1, i8, n2", parallel=False)
def _search(
    starts: np.ndarray,
    target: np.ndarray,
    distance: np.ndarray,
    item: int,
    first: np.ndarray,
    tries: int,
    out: np.ndarray,
) -> int:
    """Depth first. Writes the paths of exactly out.shape[1] steps, and returns their number."""
    length, found = out.shape[1], 0
    edges, ends = np.empty(length, np.int32), np.empty(length, np.int32)
    for opening in first:
        edges[0], ends[0], depth = opening, opening + 1, 0
        while depth >= 0:
            if edges[depth] == ends[depth]:
                depth -= 1
                if depth >= 0:
                    edges[depth] += 1
                continue
            if tries == 0 or found == len(out):
                return found
            tries -= 1
            node, left = target[edges[depth]], length - depth - 1
            usable = node != item and (distance[node] <= left or (depth == 0 and left > 0))
            for earlier in range(depth if usable else 0):
                usable = usable and target[edges[earlier]] != node
            if usable and left:
                depth += 1
                edges[depth], ends[depth] = starts[node], starts[node + 1]
                continue
            for step in range(length if usable else 0):
                out[found, step] = edges[step]
            found += usable
            edges[depth] += 1
    return found
