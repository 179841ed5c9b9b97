"""The learner to start with: several hypothesis classes, shrunk group models, and choices made on held-out folds."""

from rai_cli.multigroup.auto.learner import Auto

__all__ = ["Auto"]
