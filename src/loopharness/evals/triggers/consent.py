"""Whether evals may start by themselves. The hooks import this, so it stays light."""

import os

from loopharness.project import Project

STOP_HOOK, PRE_PUSH, PRE_PUBLISH = AUTOMATIC = ("stop-hook", "pre-push", "sync-publish")


def refusal(project: Project) -> str | None:
    """Why an automatic trigger does nothing here."""
    if os.environ.get("EVAL_HARNESS_RUNNING") == "1":
        return "this is itself an eval trial."
    enrolment = project.enrolment
    if not (enrolment and enrolment.evals):
        return f"automatic evals are not enabled in {project.root}. Run `loopharness enable --evals` there."
    return None


def bypassed() -> bool:
    return os.environ.get("EVAL_BYPASS") == "1"
