"""What follows a run that is proved: the push and, if configured, a pull request."""

import time

from loopharness.context import Context
from loopharness.loop.committing import commit
from loopharness.loop.state import Run
from loopharness.loop.views import bullets, headline
from loopharness.loop.workers import write_result
from loopharness.support import processes
from loopharness.support.markers import write_marker
from loopharness.support.secrets import redact
from loopharness.support.words import one_line
from loopharness.vcs.push import push_work
from loopharness.vcs.repository import Repository

_GH_SECONDS = 60


def deliver(context: Context, run: Run) -> list[str]:
    """Returns what to tell the person. Nothing that fails here undoes the proof."""
    project, config = context.project, context.config
    assert project.checkout
    if config.worker:
        result = write_result(project, run, config.worker)
        if config.auto_commit:
            commit(context, run, project.root, [result], f"Record the result of {config.worker}")
    repository = Repository(project.checkout)
    if repository.head == run.base_commit:
        return []
    if repository.branch is None:
        return ["HEAD is detached, so the run's commits are on no branch. Keep them with `git switch -c NAME`."]
    pushed = push_work(context, run.session, repository.branch)
    pull_request = _open_pull_request(context, run, repository.branch) if config.auto_pr and pushed.on_remote else ""
    news = pushed.message if pushed.on_remote or pushed.notice or pushed.worth_retrying else ""
    return [line for line in (news, pull_request) if line]


def _open_pull_request(context: Context, run: Run, branch: str) -> str:
    results = run.cycles[-1].grade.results
    proof = bullets([f"{headline(result)}: `{result.command}`" for result in results], len(results))
    body = redact("\n".join([run.goal, "", f"loopharness: {run.cycles[-1].grade.proof}.", "", *proof]))
    title = one_line(redact(run.goal).rstrip("."), 72)
    create = ["create", "--head", branch, "--title", title, "--body", body, *["--draft"] * context.config.pr_draft]
    opened, said = _gh(context, "list", "--head", branch, "--state", "open", "--json", "url", "--jq", ".[].url")
    if opened and said not in ("", "[]"):
        return f"Its pull request is {said}"
    if opened:
        opened, said = _gh(context, *create)
    fields = {"branch": branch, "cmd": "gh pr create", "exit": int(not opened), "created_epoch": int(time.time())}
    write_marker(context.project.marker(".last-pr"), {**fields, "result": said})
    context.journal.append("pr.opened" if opened else "pr.failed", said, session=run.session, run=run.id, branch=branch)
    return f"Opened a pull request: {said}" if opened else f"No pull request was opened: {said}"


def _gh(context: Context, *arguments: str) -> tuple[bool, str]:
    try:
        done = processes.run(["gh", "pr", *arguments], cwd=context.project.root, timeout=_GH_SECONDS)
    except processes.LaunchError as error:
        return False, str(error)
    return done.ok, one_line(redact(done.text if done.ok else done.errors or "gh did not finish"), 300)
