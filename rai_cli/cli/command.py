"""How every command ends: a short message and an exit code, and a traceback only for a fault of ours."""

import sys
from collections.abc import Callable, Sequence
from functools import wraps

from rai_cli.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130

Arguments = Sequence[str] | None


def command(body: Callable[[Arguments], int]) -> Callable[..., int]:
    @wraps(body)
    def main(arguments: Arguments = None) -> int:
        try:
            return body(arguments)
        except InputError as error:
            message = str(error)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            return 0
        except OSError as error:
            message = f"{error.strerror}: {error.filename}" if error.filename else str(error)
        except MemoryError:
            message = "Out of memory. Use fewer rows, groups or workers."
        except KeyboardInterrupt:
            print("Interrupted. What had finished is kept.", file=sys.stderr)
            return INTERRUPTED
        print(f"Error: {message}", file=sys.stderr)
        return BAD_INPUT

    return main
