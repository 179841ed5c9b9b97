"""Decision trees as arrays: a stump, one tree, a forest, or boosted trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from rai_cli.basics.arrays import Bools, Floats, Ints, Matrix, renumber
from rai_cli.errors import InputError
from rai_cli.hypotheses.plain.base import Plain, ensure
from rai_cli.hypotheses.plain.layers import class_chances

_ROWS = 8_192  # at a time
_WALKS = 32_768  # rows times trees at a time, so that their arrays stay in the cache
_STEPS = 4  # between looks at which walks have ended
LINKS = ("mean", "sum", "logit")


class Tree(NamedTuple):
    """One tree, by node. The root is the first, a child comes after its parent, and a leaf's `left` is negative."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats  # values up to it go left
    missing_left: Bools
    values: Floats  # nodes by outputs
    categories: Mapping[int, Sequence[int]] = {}  # for a node that splits on codes, those that go left


@dataclass(eq=False)
class Trees(Plain):
    """All the trees' nodes in one table. A leaf is its own two children."""

    roots: Ints
    children: Ints  # nodes by (left, right)
    feature: Ints
    threshold: Floats
    missing_left: Bools
    category_set: Ints  # a row of `sets`, or -1
    sets: Bools  # by code: whether it goes left. Any larger code goes right
    leaves: Floats  # leaves by outputs. With one output and several scores, the trees add to the scores in turn
    baseline: Floats  # by score
    link: str  # the trees' "mean", their "sum", or the chances for which the sum is the "logit"
    single_precision: bool = False  # features are rounded to it before they are compared

    @classmethod
    def of(cls, trees: Sequence[Tree], baseline: Floats, link: str, single_precision: bool = False) -> Self:
        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        left, right, feature, threshold, missing_left, values = (
            np.concatenate([t[at] for t in trees]) for at in range(6)
        )
        is_leaf = left < 0
        children = np.column_stack([left, right]) + roots.repeat(sizes)[:, None]
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        listed = {
            root + node: codes
            for root, tree in zip(roots, trees, strict=True)
            for node, codes in tree.categories.items()
        }
        category_set = np.full(len(left), -1, dtype=np.int32)
        sets = np.zeros((len(listed), 1 + max(map(max, listed.values()), default=0)), dtype=bool)
        for number, (node, codes) in enumerate(listed.items()):
            category_set[node], sets[number, list(codes)] = number, True
        splits = (
            np.where(is_leaf, 0, feature).astype(np.int32),
            np.where(is_leaf, 0.0, threshold),
            missing_left.astype(bool),
        )
        return cls(
            roots,
            children.astype(np.int32),
            *splits,
            category_set,
            sets,
            values[is_leaf],
            baseline,
            link,
            single_precision,
        )

    def __post_init__(self) -> None:
        count = len(self.children)
        by_node = self.feature, self.threshold, self.missing_left, self.category_set
        ensure(
            self.children.shape == (count, 2) and all(each.shape == (count,) for each in by_node),
            "a tree's arrays differ in length",
        )
        ensure(
            all(each.dtype.kind == "i" for each in (self.roots, self.children, self.feature, self.category_set)),
            "a tree's positions are not whole numbers",
        )
        goes_on = (self.children > np.arange(count)[:, None]) & (self.children < count)
        ensure((goes_on.all(axis=1) | self._is_leaf).all(), "a tree's branch leads back, or out of the tree")
        ensure(len(self.roots) and ((self.roots >= 0) & (self.roots < count)).all(), "a tree has no root")
        ensure((self.feature >= 0).all(), "a tree names no feature")
        ensure(self.sets.ndim == 2 and (self.category_set < len(self.sets)).all(), "a tree lacks a set of categories")
        ensure(self.leaves.ndim == 2 and len(self.leaves) == self._is_leaf.sum(), "a tree's leaves lack values")
        ensure(
            self.leaves.shape[1] in (1, len(self.baseline)) and self.link in LINKS, "the trees' outputs do not add up"
        )

    def outputs(self, X: Matrix) -> Floats:
        if X.shape[1] <= self.feature.max():
            raise InputError(f"The trees need {self.feature.max() + 1} features, and the rows have {X.shape[1]}.")
        used, feature = self._used
        scores = np.tile(self.baseline.astype(float), (X.shape[0], 1))
        for start in range(0, X.shape[0], _ROWS):
            block = X[start : start + _ROWS][:, used]
            block = block.toarray() if sparse.issparse(block) else block
            self._add(
                np.ascontiguousarray(block, np.float32 if self.single_precision else float),
                feature,
                scores[start : start + _ROWS],
            )
        return (
            class_chances(scores)
            if self.link == "logit"
            else scores / len(self.roots)
            if self.link == "mean"
            else scores
        )

    def _add(self, X: Floats, feature: Ints, scores: Floats) -> None:
        turns, together = scores.shape[1] // self.leaves.shape[1], max(1, _WALKS // len(X))
        for turn, own in enumerate(np.split(scores, turns, axis=1)):
            roots = self.roots[turn::turns]
            for first in range(0, len(roots), together):
                own += self.leaves[self._leaf_number[self._walk(X, feature, roots[first : first + together])]].sum(
                    axis=0
                )

    def _walk(self, X: Floats, feature: Ints, roots: Ints) -> Ints:
        """Trees by rows: the leaf that each reaches. All walks go down one level at a time."""
        cells, has_blanks, (children, goes_left, set_start) = X.ravel(), np.isnan(X).any(), self._flat
        node, offset = roots.repeat(len(X)), np.tile(np.arange(len(X)) * X.shape[1], len(roots))
        codes = np.nan_to_num(cells).clip(0, self.sets.shape[1]).astype(np.intp) if len(self.sets) else None
        reached, walking = np.empty(len(node), dtype=np.intp), np.arange(len(node))
        while len(node):
            for _ in range(_STEPS):
                cell = feature.take(node) + offset
                value = cells.take(cell)
                right = value > self._numeric_threshold.take(node)
                if codes is not None:
                    right &= ~goes_left.take(set_start.take(node) + codes.take(cell))
                if has_blanks:
                    right = np.where(np.isnan(value), ~self.missing_left.take(node), right)
                node = children.take(2 * node + right)
            reached[walking] = node
            going = np.flatnonzero(~self._is_leaf.take(node))
            node, offset, walking = node.take(going), offset.take(going), walking.take(going)
        return reached.reshape(len(roots), -1)

    @cached_property
    def _is_leaf(self) -> Bools:
        return (self.children == np.arange(len(self.children))[:, None]).all(axis=1)

    @cached_property
    def _leaf_number(self) -> Ints:
        return self._is_leaf.cumsum() - 1

    @cached_property
    def _used(self) -> tuple[Ints, Ints]:
        return renumber(self.feature, int(self.feature.max()) + 1)

    @cached_property
    def _numeric_threshold(self) -> Floats:
        return np.where(self.category_set < 0, self.threshold, -np.inf)

    @cached_property
    def _flat(self) -> tuple[Ints, Bools, Ints]:
        """The children; the sets, after an empty one for the other nodes; and where each node's set starts."""
        sets = np.pad(self.sets, ((1, 0), (0, 1)))
        return (
            self.children.astype(np.intp).ravel(),
            sets.ravel(),
            (self.category_set.astype(np.intp) + 1) * sets.shape[1],
        )
