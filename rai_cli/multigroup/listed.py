"""The check of a learner that routes by groups and cannot search for more."""

from rai_cli.base import Learner
from rai_cli.errors import InputError
from rai_cli.sample import Sample


def require_listed_groups(learner: Learner, sample: Sample) -> None:
    if sample.recipe.search:
        raise InputError(
            f"{type(learner).__name__} needs its groups listed, so it cannot search {sample.recipe.search}. "
            "Use prepend, group_prepend or shaky_prepend."
        )
