"""Other people's objects in a model file, which skops stores: data, and the names of their classes.

Any part of ours inside one is swapped for a numbered stand-in, so that no file names a class of ours.
"""

import io
import json
import pickle
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np

from rai_cli.hypotheses.plain.base import ensure
from rai_cli.hypotheses.plain.trees import Tree, Trees

STAND_IN = "\0part of rai "
_SCHEMA = "schema.json"
# Beside the public estimators of scikit-learn, which skops trusts by itself. The trees are checked here.
_TREE, _BOOSTED_TREE = "sklearn.tree._tree.Tree", "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
_NEIGHBOURS = "sklearn.neighbors._kd_tree.KDTree", "sklearn.neighbors._ball_tree.BallTree"
_TRUSTED = {
    *_NEIGHBOURS,
    *(f"sklearn.metrics._dist_metrics.{name}Distance64" for name in ("Euclidean", "Manhattan", "Chebyshev")),
    _TREE,
    _BOOSTED_TREE,
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.utils._bunch.Bunch",
}
_MOVED = {"_loss": "sklearn._loss._loss"}  # a module, as files of scikit-learn 1.7 name it and as it is found
_BOOSTING_LOSSES = "sklearn._loss._loss.Cy"  # skops trusts them only by the name that the installed version gives

Node = dict[str, Any]  # of a skops file's schema


def dump_other(value: Any, is_ours: Callable[[Any], bool]) -> tuple[bytes, list[Any]]:
    """A skops file, and our parts that it has stand-ins for."""
    from skops.io import dumps

    ours: dict[int, Any] = {}

    def stand_in(each: Any) -> str | None:
        if not is_ours(each):
            return None
        ours.setdefault(id(each), each)
        return f"{STAND_IN}{list(ours).index(id(each))}"

    with suppress(pickle.PicklingError, AttributeError):  # such as a lambda, about which skops has its own say
        swapped = _swapped(value, stand_in, str)
        value = swapped if ours else value
    return dumps(value), list(ours.values())


@dataclass(eq=False)
class SkopsFile:
    """A skops file, or one object in it. Until `load`, it is only read as data."""

    archive: zipfile.ZipFile
    node: Node
    header: Node  # the root of the schema, which tells the protocol

    @classmethod
    def of(cls, archive: zipfile.ZipFile) -> Self:
        schema = json.loads(archive.read(_SCHEMA))
        return cls(archive, schema, schema)

    @property
    def name(self) -> str:
        return f"{self.node['__module__']}.{self.node['__class__']}"

    def at(self, node: Node) -> Self:
        return replace(self, node=node)

    @property
    def state(self) -> dict[str, Self]:
        """An object's attributes, or a dict's entries."""
        node = self.node if self.node["__loader__"] == "DictNode" else self.node["content"]
        return {key: self.at(each) for key, each in node["content"].items()} if node["__loader__"] == "DictNode" else {}

    def __iter__(self) -> Iterator[Self]:
        return map(self.at, self.node["content"])

    def value(self) -> Any:
        """Of a number, a text or an array of those."""
        if self.node["__loader__"] == "JsonNode":
            return json.loads(self.node["content"])
        array = np.load(io.BytesIO(self.archive.read(self.node["file"])), allow_pickle=False)
        return array if self.node["__class__"] == "ndarray" else array[()]

    def tree(self) -> Tree:
        """One of scikit-learn's, whether boosted or not."""
        nodes = self.state["nodes"].value()
        if self.name == _TREE:
            splits = nodes["feature"], nodes["threshold"], nodes["missing_go_to_left"]
            return Tree(nodes["left_child"], nodes["right_child"], *splits, self.state["values"].value()[:, 0])
        left, right = (np.where(nodes["is_leaf"], -1, nodes[side].astype(np.intp)) for side in ("left", "right"))
        return Tree(
            left,
            right,
            nodes["feature_idx"],
            nodes["num_threshold"],
            nodes["missing_go_to_left"],
            nodes["value"][:, None],
        )

    @cached_property
    def _data(self) -> bytes:
        """A skops file of this object alone."""
        files: set[str] = set()
        schema = self._checked(self.node, inf, files) | {
            key: self.header[key] for key in ("protocol", "_skops_version")
        }
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
            copy.writestr(_SCHEMA, json.dumps(schema))
            for name in files:
                copy.writestr(name, self.archive.read(name))
        return buffer.getvalue()

    @cached_property
    def _types(self) -> list[str]:
        from skops.io import get_untrusted_types

        return get_untrusted_types(data=self._data)

    def untrusted(self, trusted: Sequence[str]) -> list[str]:
        known = {*trusted, *_TRUSTED}
        return [name for name in self._types if name not in known and not name.startswith(_BOOSTING_LOSSES)]

    def load(self, ours: Sequence[Any]) -> Any:
        """With `ours` in place of the stand-ins. Ask first what is `untrusted`."""
        from skops.io import loads

        value = loads(self._data, trusted=self._types)
        if not ours:
            return value

        def number(each: Any) -> str | None:
            return each.removeprefix(STAND_IN) if type(each) is str and each.startswith(STAND_IN) else None

        return _swapped(value, number, lambda place: ours[int(place)])

    def _checked(self, node: Any, width: float, files: set[str]) -> Any:
        """A copy of the schema, with modules by their present names. Compiled code follows a tree's arrays blindly."""
        if isinstance(node, list):
            return [self._checked(each, width, files) for each in node]
        if not isinstance(node, dict):
            return node
        if not isinstance(node.get("__loader__"), str):
            return {key: self._checked(each, width, files) for key, each in node.items()}
        here = self.at(node)
        files |= {node["file"]} if "file" in node else set()
        if node["__loader__"] == "ObjectNode" and "content" in node and "n_features_in_" in here.state:
            width = here.state["n_features_in_"].value()
        if here.name in (_TREE, _BOOSTED_TREE):
            here._check_tree(width)
        if here.name in _NEIGHBOURS:
            here._check_neighbours()
        copy = {key: self._checked(each, width, files) for key, each in node.items()}
        return copy | {"__module__": _MOVED.get(node["__module__"], node["__module__"])}

    def _check_neighbours(self) -> None:
        rows, order, nodes, bounds, _, _, count = (each.value() for each in list(self.at(self.node["content"]))[:7])
        sides = 2 if self.name == _NEIGHBOURS[0] else 1
        inner, starts, ends = np.flatnonzero(nodes["is_leaf"] == 0), nodes["idx_start"], nodes["idx_end"]
        ensure(
            np.array_equal(np.sort(order), np.arange(len(rows)))
            and bounds.shape == (sides, count, rows.shape[1])
            and 0 < len(nodes) == count > 2 * inner.max(initial=-1) + 2
            and ((starts >= 0) & (starts <= ends) & (ends <= len(rows))).all(),
            "a tree of neighbours leads out of its rows",
        )

    def _check_tree(self, width: float) -> None:
        tree, state = self.tree(), self.state
        ensure(((tree.left >= 0) | (tree.left == -1)).all(), "a tree's branch leads out of the tree")
        ensure(
            Trees.of([tree], np.zeros(tree.values.shape[1]), "sum").feature.max() < width,
            "a tree reads a feature that there is not",
        )
        if self.name == _TREE:
            ensure(state["node_count"].value() == len(tree.left), "a tree's arrays differ in length")
        else:
            nodes, sets = state["nodes"].value(), state["raw_left_cat_bitsets"].value()
            ensure(
                (nodes["bitset_idx"][nodes["is_categorical"] > 0] < len(sets)).all(), "a tree lacks a set of categories"
            )


def _swapped(value: Any, tag: Callable[[Any], str | None], replacement: Callable[[str], Any]) -> Any:
    """A copy in which each object that has a tag is replaced. The pickle is made here, and never leaves memory."""

    class Tagging(pickle.Pickler):
        def persistent_id(self, each: Any) -> str | None:
            return tag(each)

    class Replacing(pickle.Unpickler):
        def persistent_load(self, given: str) -> Any:
            return replacement(given)

    Tagging(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return Replacing(io.BytesIO(buffer.getvalue())).load()


class Trust:
    """Loads other people's objects, and gathers all that a file would need the user to trust."""

    def __init__(self, trusted: Sequence[str]) -> None:
        self.trusted, self.lacking = trusted, dict[str, None]()

    def load(self, file: SkopsFile, ours: Sequence[Any]) -> Any:
        if foreign := file.untrusted(self.trusted):
            self.lacking |= dict.fromkeys(foreign)
        return None if self.lacking else file.load(ours)
