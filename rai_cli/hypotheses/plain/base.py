"""What all plain models share."""

from rai_cli.basics.arrays import Floats, Matrix


class Plain:
    """A dataclass of arrays and numbers. It checks them when it is made, so a damaged file is refused on loading."""

    def outputs(self, X: Matrix) -> Floats:
        """Rows by the classes that it has seen, or for amounts one column."""
        raise NotImplementedError


def ensure(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(what)
