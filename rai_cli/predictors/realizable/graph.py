"""The multi-group one-inclusion graph, and the linear program that orients it.

Vertices are labelings of the points, and an edge joins two that differ at one point. Its variable is the chance of
predicting 1 there, which loads the vertex labelled 0 with that many expected mistakes, and the other with the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from rai_cli.basics.arrays import Bools, Floats, Ints
from rai_cli.errors import InputError
from rai_cli.predictors.realizable.listing import check_entries, distinct

_SLACK = 10  # part-way through a join there may be more labelings than at its end


@dataclass
class Graph:
    vertices: Bools  # by points
    inside: Bools  # groups by points
    low: Ints  # for each edge: its vertex labelled 0,
    high: Ints  # its vertex labelled 1,
    point: Ints  # and the point at which they differ

    @classmethod
    def of(cls, vertices: Bools, inside: Bools, free: Bools) -> Self:
        """Only `free` points get edges: a repeated point's label is known from its twin."""
        tokens = np.random.default_rng(0).integers(1 << 64, size=int(vertices.shape[1]), dtype=np.uint64)
        keys = np.bitwise_xor.reduce(vertices * tokens, axis=1)  # a label changes a key by its token
        order = np.argsort(keys)
        low, point = np.nonzero(~vertices & free)
        wanted = keys[low] ^ tokens[point]
        high = order[np.searchsorted(keys[order], wanted) % len(keys)]
        found = keys[high] == wanted
        return cls(vertices, inside, low[found], high[found], point[found])

    def orient(self, caps: Floats, allowance: Floats | float = 0.0) -> tuple[Floats, float]:
        """Each edge's chance, and the least t with load_g(v) ≤ allowance_g(v) + t·cap_g for all groups and vertices."""
        slopes, constant = self._loads()
        used = np.diff(slopes.indptr) > 0
        if not used.any():
            return np.zeros(len(self.point)), 0.0
        matrix = sparse.hstack([slopes, -np.repeat(caps, len(self.vertices))[:, None]], format="csr")
        limits = np.ravel(allowance) - constant
        objective = np.append(np.zeros(len(self.point)), 1)
        bounds = np.column_stack([np.zeros_like(objective), np.where(objective, np.inf, 1)])
        result = linprog(objective, matrix[used], limits[used], bounds=bounds, method="highs-ipm")
        if not result.success:
            raise RuntimeError(f"The one-inclusion program failed: {result.message}")
        return np.clip(result.x[:-1], 0, 1), float(result.x[-1])

    def loads(self, chances: Floats) -> Floats:
        """Groups by vertices: the expected leave-one-out mistakes on the group, if that vertex is the truth."""
        slopes, constant = self._loads()
        return (slopes @ chances + constant).reshape(len(self.inside), -1)

    def _loads(self) -> tuple[sparse.csr_array, Floats]:
        group, edge = np.nonzero(self.inside[:, self.point])
        low, high = (group * len(self.vertices) + end[edge] for end in (self.low, self.high))
        size = len(self.inside) * len(self.vertices)
        entries = np.repeat([1.0, -1.0], len(edge)), (np.concatenate([low, high]), np.tile(edge, 2))
        return sparse.csr_array(entries, shape=(size, len(self.point))), np.bincount(high, minlength=size).astype(float)


def realizable_labelings(options: Sequence[Bools], inside: Bools, limit: int) -> Bools:
    """Every labeling of the points that is one of `options[g]` on each group g, sorted. Each point is in a group."""
    vertices = np.zeros((1, inside.shape[1]), dtype=bool)
    labelled = np.zeros(inside.shape[1], dtype=bool)
    left = list(range(len(inside)))
    while left:
        g = max(left, key=lambda g: ((inside[g] & labelled).sum(), inside[g].sum()))  # the most constrained next
        left.remove(g)
        own = inside[g]
        key = distinct(np.vstack([vertices[:, own & labelled], options[g][:, labelled[own]]]))[2]
        ours, theirs = (_one_hot(part, len(key)) for part in np.split(key, [len(vertices)]))
        if (count := int(ours.sum(axis=0) @ theirs.sum(axis=0))) > limit * (_SLACK if left else 1):
            raise too_many_labelings(count, limit)
        check_entries(count, "labelings", len(own), "points")
        earlier, option = (ours @ theirs.T).nonzero()
        vertices = vertices[earlier]
        vertices[:, own] = options[g][option]
        labelled |= own
    return distinct(vertices)[0]


def all_labelings(points: int) -> Bools:
    return (np.arange(2**points)[:, None] >> np.arange(points)[::-1]) & 1 == 1


def fewest_mistakes(vertices: Bools, options: Sequence[Bools], inside: Bools) -> Floats:
    """Groups by vertices: the mistakes on the group of its best option, if that vertex is the truth."""
    pairs = zip(options, inside, strict=True)
    return np.array([(vertices[:, None, own] != each).sum(axis=2).min(axis=1) for each, own in pairs], dtype=float)


def too_many_labelings(count: int, limit: int) -> InputError:
    return InputError(
        f"The one-inclusion graph of these rows needs {count:,} labelings or more, and the limit is {limit:,}. "
        "Use fewer rows, as dataset=thresholds_small does, or algo=realizable_erm."
    )


def _one_hot(keys: Ints, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(keys)), (np.arange(len(keys)), keys)), shape=(len(keys), size))
