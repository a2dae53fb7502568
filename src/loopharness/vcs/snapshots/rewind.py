"""Putting refs back as a snapshot has them, without stranding a commit that was made since."""

import os
from dataclasses import dataclass, field

from loopharness.vcs.repository import HEADS, TAGS, Repository
from loopharness.vcs.snapshots import store
from loopharness.vcs.snapshots.capture import stash_list
from loopharness.vcs.snapshots.model import STASH, Contents, Snapshot


@dataclass
class Rewind:
    head: str | None  # the commit that will be checked out afterwards
    moves: dict[str, str] = field(default_factory=dict)
    switches: bool = False  # HEAD goes back to the snapshot's branch
    stashes: list[tuple[str, str]] = field(default_factory=list)  # the whole new list, if it changes
    notes: list[str] = field(default_factory=list)

    @property
    def refs(self) -> list[str]:
        return [*self.moves, *["HEAD"] * self.switches, *[STASH] * bool(self.stashes)]


def plan_rewind(repository: Repository, snapshot: Snapshot, contents: Contents) -> Rewind:
    plan, current = Rewind(repository.head), HEADS + (repository.branch or "")
    elsewhere = _checked_out(repository) - {current}
    for name, sha in contents.refs.items():
        now = repository.refs[name].sha if name in repository.refs else None
        if name in ("HEAD", STASH) or now == sha:
            continue
        if (
            now is None
            or name.startswith(TAGS)
            or not (name in elsewhere or _is_later(repository, now, snapshot, contents))
        ):
            plan.moves[name] = sha
        elif not repository.git.run("merge-base", "--is-ancestor", sha, now).ok:
            short = name.removeprefix(HEADS)
            plan.moves[f"{HEADS}restored/{snapshot.id}/{short}"] = sha
            plan.notes.append(f"{short} has moved on since, so it stays as it is.")
    plan.head = plan.moves.get(current, plan.head)
    if "HEAD" in contents.refs:
        _plan_switch(repository, snapshot, contents, plan, elsewhere)
    now_stashed = stash_list(repository) if contents.stashes else []
    saved = [(sha, message) for sha, message in contents.stashes]
    if not set(saved) <= set(now_stashed):
        plan.stashes = [entry for entry in now_stashed if entry not in saved] + saved
    return plan


def apply_rewind(repository: Repository, snapshot: Snapshot, contents: Contents, plan: Rewind) -> None:
    why = ("-m", f"loopharness undo {snapshot.id}")
    for text in contents.tags.values():
        repository.git.text("hash-object", "-t", "tag", "-w", "--stdin", stdin=os.fsencode(text))
    for name, sha in plan.moves.items():
        store.change_refs(repository, "update-ref", *why, name, sha)
    if plan.switches and snapshot.branch:
        store.change_refs(repository, "symbolic-ref", *why, "HEAD", HEADS + snapshot.branch)
    elif plan.switches:
        store.change_refs(repository, "update-ref", *why, "--no-deref", "HEAD", contents.refs["HEAD"])
    if plan.stashes:
        store.change_refs(repository, "update-ref", "-d", STASH)
        for sha, message in reversed(plan.stashes):
            store.change_refs(repository, "update-ref", "--create-reflog", "-m", message or "stash", STASH, sha)


def _plan_switch(
    repository: Repository, snapshot: Snapshot, contents: Contents, plan: Rewind, elsewhere: set[str]
) -> None:
    name = HEADS + (snapshot.branch or "")
    if snapshot.branch == repository.branch and (snapshot.branch or snapshot.head == repository.head):
        return
    tip = plan.moves.get(name) or (repository.refs[name].sha if name in repository.refs else None)
    tip = tip if snapshot.branch else snapshot.head
    if tip and name not in elsewhere and not (plan.head and _is_later(repository, plan.head, snapshot, contents)):
        plan.head, plan.switches = tip, True
    else:
        plan.notes.append(f"HEAD stays where it is. It was on {snapshot.branch or snapshot.head}.")


def _is_later(repository: Repository, tip: str, snapshot: Snapshot, contents: Contents) -> bool:
    revisions = "\n".join([tip, *(f"^{sha}" for sha in contents.known_tips), ""]).encode()
    since = f"--max-age={int(snapshot.time)}"
    return bool(repository.git.text("rev-list", "-1", since, "--ignore-missing", "--stdin", stdin=revisions))


def _checked_out(repository: Repository) -> set[str]:
    lines = repository.git.text("worktree", "list", "--porcelain").split("\n")
    return {line.removeprefix("branch ") for line in lines if line.startswith("branch ")}
