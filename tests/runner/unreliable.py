"""A hypothesis class that misbehaves on request. Workers import it by name."""

import os
import signal
import time
from pathlib import Path

from sklearn.tree import DecisionTreeClassifier


class Unreliable(DecisionTreeClassifier):
    """At `bad_seed` it raises or kills its process: every time, or until it has made the file `once`."""

    def __init__(self, fault="none", bad_seed=1, once=None, pause=0.0, notes=None, random_state=None):
        super().__init__(max_depth=3, random_state=random_state)
        self.fault, self.bad_seed, self.once, self.pause, self.notes = fault, bad_seed, once, pause, notes

    def fit(self, X, y, sample_weight=None):
        time.sleep(self.pause)
        if self.notes:  # a folder, in which it leaves its process's number, and is slow until told to hurry
            Path(self.notes, str(os.getpid())).touch()
            time.sleep(0 if Path(self.notes, "hurry").exists() else 0.3)
        if self.random_state == self.bad_seed and not (self.once and Path(self.once).exists()):
            if self.once:
                Path(self.once).touch()
            if self.fault == "raise":
                raise ZeroDivisionError("on request")
            if self.fault == "die":
                os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y, sample_weight)
