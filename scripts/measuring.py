"""Timing whole processes, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SAMPLE_EVERY_S = 0.1


@dataclass
class Cost:
    seconds: float
    megabytes: float  # the peak, over the process and its workers together
    output: str


def tool(name: str) -> str:
    """A command of the environment that runs this script."""
    return str(Path(sys.executable).with_name(name))


def measure(command: list[str | Path], **environment: str) -> Cost:
    """Wall time and memory of a command. Memory is resident size, so pages that workers share count again."""
    # Without compiled bytecode, importing scikit-learn alone takes seconds.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    peak = 0

    def watch() -> None:
        nonlocal peak
        while process.returncode is None:
            with suppress(psutil.Error):
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(_SAMPLE_EVERY_S)

    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        threading.Thread(target=watch, daemon=True).start()
        process.wait()
        seconds = time.perf_counter() - start
        output.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read()}")
        return Cost(seconds, peak / 1e6, output.read())
