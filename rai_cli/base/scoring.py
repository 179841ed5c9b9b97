"""scikit-learn's scorers, for a model that needs each row's groups to predict."""

from dataclasses import dataclass
from typing import Any

from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRequest


@dataclass
class _GroupScorer:
    scorer: Any

    def __call__(self, estimator: Any, X: Any, y: Any, groups: Any = None) -> float:
        return self.scorer(estimator, estimator.rows(X, groups), y)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest("group_scorer")
        request.score.add_request(param="groups", alias=True)
        return request


def group_scorer(scoring: Any) -> Any:
    """A scorer for `scoring=` that passes the routed `groups` on to the model. scikit-learn's own pass only X.

    Parameters
    ----------
    scoring : a scorer's name, such as "roc_auc", or a scorer.

    Returns
    -------
    A scorer that requests `groups` by metadata routing.
    """
    return _GroupScorer(get_scorer(scoring))
