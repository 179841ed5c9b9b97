import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import folktables
import numpy as np
import pandas as pd
import pytest

from rai_cli.datasets.sources.acs import TASKS


@pytest.fixture
def people():
    """Made-up rows with every column that a folktables task reads, as in a person file up to 2018."""
    rng, n = np.random.default_rng(0), 400
    tasks = [(getattr(folktables, name), more) for name, more in TASKS.values()]
    names = {name for task, more in tasks for name in (*task.features, task.target, *more)}
    table = pd.DataFrame({name: rng.integers(1, 3, n) for name in sorted(names)})
    table = table.assign(ST=6, AGEP=rng.integers(0, 95, n), RAC1P=rng.integers(1, 10, n), HISP=rng.integers(1, 4, n))
    table = table.assign(RELP=rng.choice([0, 1, 12, 13, 17], n), JWTR=rng.integers(1, 13, n))
    for name, top in {"PINCP": 90_000, "POVPIP": 500, "JWMNP": 50, "WKHP": 60, "SCHL": 24}.items():
        table[name] = pd.array(rng.integers(0, top, n), dtype="Int64")
        table.loc[rng.random(n) < 0.1, name] = pd.NA
    return table


@pytest.fixture
def server():
    """A loopback server of `files` (path -> bytes). It promises `missing` more bytes, and is `busy` so often."""
    state = SimpleNamespace(files={}, requests=[], missing=0, busy=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if len(state.requests) <= state.busy:
                return self.send_error(503)
            if self.path not in state.files:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(state.files[self.path]) + state.missing))
            self.end_headers()
            self.wfile.write(state.files[self.path])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        yield state
        httpd.shutdown()
