"""Finding the graph paths between items and histories."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import uint32
from scipy.sparse import csr_array

from kgexplain.data.graph import Graph
from kgexplain.ops.jit import kernel
from kgexplain.ops.sparse import entries_of

# Paths of up to two steps are all found. For each greater length, a pair's search stops at these bounds.
MOST_LONG_PATHS = 5_000
MOST_EDGES_TRIED = 400_000


class Routes(NamedTuple):
    """Paths of one length, from items to one history. None visits a node twice."""

    row: int  # the history
    pair: np.ndarray  # [paths]
    edges: np.ndarray  # [paths, length]


def find_routes(
    graph: Graph, histories: csr_array, rows: np.ndarray, pair: np.ndarray, first: np.ndarray, longest: int
) -> Iterator[Routes]:
    """The paths that leave an item by the edge `first[n]` for the history `rows[pair[n]]`. `pair` is sorted.

    An item's least crowded neighbours are searched first, so a search that is cut short loses paths
    through hubs, which carry least.
    """
    first = first[np.lexsort((graph.degree[graph.target[first]], pair))].astype(np.int32)
    bounds = np.flatnonzero(np.diff(rows[pair], prepend=-1, append=-1))
    for start, end in pairwise(bounds):
        row, owner, opening = rows[pair[start]], pair[start:end].astype(np.int32), first[start:end]
        history = histories.indices[histories.indptr[row] : histories.indptr[row + 1]]
        homeward = np.sort(graph.reverse[entries_of(graph.starts, history)[1]])  # the edges into the history
        home_starts = np.zeros(graph.n_nodes + 1, np.int32)
        distance = np.full(
            graph.n_nodes, longest, np.int32
        )  # steps to the history; at least that for the rest
        distance[history] = 0
        _index(graph.starts, graph.source, graph.target, homeward, home_starts, distance, longest - 2)
        neighbour, searches = graph.target[opening], np.count_nonzero(np.diff(owner)) + 1
        short = len(opening) + int((home_starts[neighbour + 1] - home_starts[neighbour]).sum())
        for length in range(1, longest + 1):
            bound = (short, 2 * short) if length <= 2 else (MOST_LONG_PATHS, MOST_EDGES_TRIED)
            edges = np.empty((short if length <= 2 else searches * MOST_LONG_PATHS, length), np.int32)
            of = np.empty(len(edges), np.int32)
            tables = graph.starts, graph.source, graph.target, homeward, home_starts, distance
            if found := _search(*tables, owner, opening, *bound, of, edges):
                yield Routes(row, of[:found].copy(), edges[:found].copy())


def short_paths(
    graph: Graph, histories: csr_array, rows: np.ndarray, pair: np.ndarray, first: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """`find_routes` for one step, then for two: the paths' pairs, and their edges."""
    found = [Routes(0, np.zeros(0, np.int32), np.zeros((0, length), np.int32)) for length in (1, 2)]
    found += find_routes(graph, histories, rows, pair, first, 2)
    groups = ([routes for routes in found if routes.edges.shape[1] == length] for length in (1, 2))
    return [
        (np.concatenate([r.pair for r in group]), np.concatenate([r.edges for r in group]))
        for group in groups
    ]


@kernel("n1, n1, n1, n1, n1, n1, i8", parallel=False)
def _index(
    starts: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    homeward: np.ndarray,
    home_starts: np.ndarray,
    distance: np.ndarray,
    depth: int,
) -> None:
    """Where each node's edges begin in `homeward`, and the distances up to `depth`."""
    for edge in homeward:
        home_starts[source[edge] + 1] += 1
    for node in range(len(distance)):
        home_starts[node + 1] += home_starts[node]
    for step in range(depth):
        for node in range(len(distance)):
            if distance[node] == step:
                for edge in range(starts[node], starts[node + 1]):
                    onward = uint32(target[uint32(edge)])
                    distance[onward] = min(distance[onward], step + 1)


@kernel("n1, n1, n1, n1, n1, n1, n1, n1, i8, i8, n1, n2", parallel=False)
def _search(
    starts: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    homeward: np.ndarray,
    home_starts: np.ndarray,
    distance: np.ndarray,
    owner: np.ndarray,
    first: np.ndarray,
    most_paths: int,
    most_tries: int,
    of: np.ndarray,
    out: np.ndarray,
) -> int:
    """Depth first. Writes the paths of exactly out.shape[1] steps, and returns their number.

    The last step tries only the edges into the history.
    """
    length, found, room, tries = out.shape[1], 0, 0, 0
    edges, at, ends = np.empty(length, np.int32), np.empty(length, np.int32), np.empty(length, np.int32)
    for number in range(len(first)):
        if number == 0 or owner[number] != owner[number - 1]:
            room, tries = most_paths, most_tries
        at[0], ends[0], depth, item = first[number], first[number] + 1, 0, source[first[number]]
        while depth >= 0 and room > 0 and tries > 0:
            if at[depth] == ends[depth]:
                depth -= 1
                continue
            left = length - depth - 1
            edge = homeward[uint32(at[depth])] if depth and not left else at[depth]
            at[depth] += 1
            tries -= 1
            node = target[uint32(edge)]
            if node == item or not (distance[uint32(node)] <= left or (depth == 0 and left > 0)):
                continue
            edges[depth], usable = edge, True
            for earlier in range(depth):
                usable = usable and target[edges[earlier]] != node
            if usable and left:
                depth += 1
                bounds = starts if left > 1 else home_starts
                at[depth], ends[depth] = bounds[node], bounds[node + 1]
            elif usable:
                for step in range(length):
                    out[found, step] = edges[step]
                of[found] = owner[number]
                found += 1
                room -= 1
    return found
