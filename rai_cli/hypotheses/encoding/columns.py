"""Encoded features folded back into one number for each column, which is what trees read best."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rai_cli.basics.arrays import Floats, Ints, Matrix
from rai_cli.hypotheses.encoding.encoder import Encoder, OneHot

_BLANK = 1e300  # NaN cannot pass through a product, as zeros would carry it to every row


@dataclass(eq=False)
class Columns:
    """Each encoded feature adds its `worth` to its `column`."""

    worth: Floats
    column: Ints
    categorical: list[int]  # the columns that then hold codes, with 0 for an unseen category

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        """Categories as codes, and a missing number as NaN."""
        worth: list[float] = []
        for part in encoder.parts:
            worth += range(1, len(part.names) + 1) if isinstance(part, OneHot) else [1.0, _BLANK][: len(part.names)]
        parts = [part for part in encoder.parts if part.names]
        column = np.repeat(np.arange(len(parts)), [len(part.names) for part in parts])
        return cls(
            np.array(worth, dtype=float), column, [at for at, part in enumerate(parts) if isinstance(part, OneHot)]
        )

    def fold(self, X: Matrix) -> Floats:
        folded = X @ sparse.csr_matrix((self.worth, self.column, np.arange(len(self.worth) + 1)))
        folded = folded.toarray() if sparse.issparse(folded) else np.asarray(folded)
        folded[folded >= _BLANK / 2] = np.nan
        return folded
