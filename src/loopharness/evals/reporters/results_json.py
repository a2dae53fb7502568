from pydantic import BaseModel

from loopharness.evals.reporters.base import Reporter
from loopharness.evals.storage.run_folder import RESULTS_FILE


def render(results: BaseModel) -> str:
    return results.model_dump_json(indent=2) + "\n"


REPORTER = Reporter(RESULTS_FILE, render, render)
