"""Writing users' text where people read it, and to a reader who may leave."""

import os
import re
import sys

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey, or that no SVG may hold."""
    return _CONTROLS.sub("\ufffd", text)


def stop_printing() -> None:
    """For when the reader, such as `head`, has seen enough."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
