from loopharness.evals.reporters.base import Reporter

REPORTER = Reporter("results.json", lambda results: results.model_dump_json(indent=2) + "\n")
