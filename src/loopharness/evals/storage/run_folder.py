"""A run's own folder: private, ignored by git, and added to as each trial ends."""

import os
import random
import threading
import time
from pathlib import Path

from loopharness.evals.storage.home import keep_out_of_git
from loopharness.evals.trials.model import Trial, TrialResult
from loopharness.support.files import private_folder

TRIALS_FILE = "runs.jsonl"


class RunFolder:
    def __init__(self, parent: Path) -> None:
        self.path = _new_folder(private_folder(parent))
        self._appending = threading.Lock()

    @property
    def run_id(self) -> str:
        return self.path.name

    def of_trial(self, trial: Trial) -> Path:
        """The first trial of an ordinary run is in the case's own folder, where eval-harness puts it."""
        folder = self.path / trial.case.id
        return folder if trial.is_plain else folder / f"{trial.variant.name}-{trial.repetition}"

    def append(self, result: TrialResult) -> None:
        line = result.model_dump_json().encode() + b"\n"
        with self._appending, open(self.path / TRIALS_FILE, "ab", opener=_open_private) as file:
            file.write(line)


def _new_folder(parent: Path) -> Path:
    while True:
        path = parent / f"{time.strftime('%Y-%m-%dT%H-%M-%SZ', time.gmtime())}-{random.SystemRandom().randrange(32768)}"
        try:
            path.mkdir(mode=0o700)
        except FileExistsError:
            continue
        return keep_out_of_git(path)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
