"""Group Prepend (Zhang, Hsu & Balakrishnan 2026)."""

from typing import ClassVar

import numpy as np

from rai_cli.basics.arrays import Floats
from rai_cli.multigroup.prepend import Prepend


class GroupPrepend(Prepend):
    """Prepend by gain: the fall in the overall loss, which is a group's gap times its share of the rows.

    It takes the pair of largest gain until that is at most λ, here `epsilon`. So it makes at most α/λ updates, for
    an initial loss α, and a group ends within λ·n/n_g of its candidates. For the parameters, see `Prepend`.
    """

    _EPSILON_IS_ON_GAIN: ClassVar[bool] = True

    def _theory(self, sizes: Floats, initial_loss: float, n_pairs: int) -> Floats | float:
        """λ = (α·ln(KM)/n)^(1/3), which balances the list's length against its excess."""
        return (initial_loss * np.log(n_pairs) / sizes[0]) ** (1 / 3)
