"""The multi-group one-inclusion graph predictor (after Bergam, Deng & Hsu 2026)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rai_cli.basics.arrays import Floats, Matrix
from rai_cli.errors import InputError
from rai_cli.fitting.sample import Sample
from rai_cli.multigroup.realizable.base import ListingLearner
from rai_cli.predictors.realizable.one_inclusion import MAX_VERTICES, GraphPredictor, vertices_of

MAX_AGNOSTIC_ROWS = 11


@dataclass(eq=False, repr=False, kw_only=True)
class OneInclusion(ListingLearner):
    """Predicts each row so that, on it and the training rows, leave-one-out mistakes are few on every group.

    For each row a linear program finds the least t such that, whatever the true labeling, the expected
    leave-one-out mistakes on each group g are at most t·d_g, with d_g the class's VC dimension there. So
    E err(f|g) ≤ E[t·d_g] / ((n+1)·P(g)). The program is our own construction, and t ≤ 1 is not proved, so t is
    reported. The predictor is randomised: `predict_proba` gives its chances, and `predict` their vote.

    Parameters
    ----------
    agnostic : allow any labels. The bound is then t·√(m_g·d_g) mistakes more than the best hypothesis makes on
        the group's m_g points, and the program has 2^(n+1) vertices.
    estimator, groups, include_all, loss, random_state : see `RealizableLearner`.

    Attributes
    ----------
    t_ : what the program achieves on the training rows alone.
    bounds_ : {group: the bound that this puts on its leave-one-out mistakes}; if agnostic, on their excess.
    """

    randomized: ClassVar[bool] = True

    agnostic: bool = False
    include_all: bool = False

    def check(self, sample: Sample) -> None:
        super().check(sample)
        points = (labelled := self._labelled(sample)).points
        if sample.weights is not None and len(np.unique(sample.weights[sample.weights > 0])) > 1:
            raise InputError("OneInclusion counts mistakes row by row, so it takes no row weights. Give plain rows.")
        if not self.agnostic:
            self._check_realizable(labelled)
            vertices_of(labelled.listing, points.distinct()[0], MAX_VERTICES)
        elif len(points) > MAX_AGNOSTIC_ROWS:
            raise InputError(
                f"The agnostic one-inclusion graph doubles with each row. The limit is {MAX_AGNOSTIC_ROWS} training "
                f"rows, and there are {len(points):,}. Try dataset=thresholds_noisy, or algo=sleeping_experts."
            )

    def _fit(self, sample: Sample) -> None:
        labelled = self._labelled(sample)
        self.predictor_ = GraphPredictor(labelled, self.agnostic, sample.fit_overall(self._base()))
        oriented = self.predictor_.orient(labelled.points)
        self.t_ = oriented.t
        names = [group.name for group in self._family(self.groups_)]
        self.bounds_ = dict(zip(names, (oriented.t * oriented.caps).tolist(), strict=True))

    def achieved(self, X: Matrix, groups: Any = None) -> Floats:
        """For each row, the t of the program on it and the training rows."""
        return self.predictor_.achieved(self.rows(X, groups), self.t_)

    def describe(self) -> str:
        what = "beyond the best hypothesis's " * self.agnostic
        sizes = self.predictor_.labelled.points.inside.sum(axis=1)
        lines = [f"{g}: {bound:.3f} in {n:,} rows" for (g, bound), n in zip(self.bounds_.items(), sizes, strict=True)]
        return "\n".join([f"t = {self.t_:.3f}. Expected leave-one-out mistakes {what}are at most:", *lines])

    def trace(self) -> dict[str, Any]:
        return {"t": self.t_, "leave_one_out_bounds": self.bounds_}
