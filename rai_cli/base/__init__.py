"""The base class of every algorithm, and how it reads what users pass to `fit` and `predict`."""

from rai_cli.base.learner import Learner

__all__ = ["Learner"]
