"""The record of a run: what was asked, what each cycle proved, and how it ended. Past runs are kept."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from pydantic import Field

from loopharness.project import Project
from loopharness.support.errors import InputError
from loopharness.support.records import Model, Record
from loopharness.support.words import dollars


class Criterion(Model):
    id: str
    text: str
    command: str = ""
    expect: str = ""
    problem: str = ""  # why it cannot be graded as written


class Terms(Model):
    """What a run is held to. It is frozen at the start."""

    criteria: list[Criterion]
    checks: dict[str, str] = {}  # the config's test, lint and build commands


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    TIMEOUT = "timeout"
    REFUSED = "refused"  # the gate holds its command
    UNKNOWN = "unknown"  # it cannot be evaluated


class Result(Model):
    id: str
    text: str
    command: str
    expect: str
    status: Status
    reason: str = ""
    exit_code: int | None = None
    output: str = ""  # its end, redacted
    seconds: float = 0
    tests_run: int | None = None  # from a test runner's summary
    tests_failed: list[str] = []  # their names, as the runner gave them

    @property
    def passed(self) -> bool:
        return self.status is Status.PASS


class Grade(Model):
    time: float
    results: list[Result]
    head: str | None = None
    tree: str | None = None  # the work tree that was graded, without the loop's own files; None outside git
    tree_after: str | None = None  # the same, once the commands had run
    generated: list[str] = []  # files that the commands created
    rewritten: list[str] = []  # committed files that changed meanwhile, so that the results fit no one tree

    @property
    def failing(self) -> list[Result]:
        return [result for result in self.results if not result.passed]

    @property
    def passed(self) -> bool:
        return bool(self.results) and not self.failing and not self.rewritten

    @property
    def score(self) -> str:
        return f"{len(self.results) - len(self.failing)}/{len(self.results)}"

    @property
    def proof(self) -> str:
        return f"{self.score} criteria pass on commit {(self.head or 'none')[:10]}"


class Cycle(Model):
    number: int
    session: str
    grade: Grade
    committed: bool = False  # what was graded is in a commit
    progress: bool = True
    reused: bool = False  # no tool had run, so the grade is the previous cycle's
    replan: str = ""  # the criterion that forced a replan after this cycle
    activity: int = 0  # how far the log of tool calls had got
    tried: list[str] = []  # the first few files that changed in this cycle


class Tampering(Model):
    """A change that could make a rubric green without the work being done."""

    kind: str  # deleted-test, emptied-test, eased-test, skip, test-count or test-setup
    path: str
    detail: str
    pin: str = ""  # a digest of the change, where `detail` does not identify it
    accepted: bool = False

    @property
    def summary(self) -> str:
        return f"{self.path}: {self.detail}"

    @property
    def key(self) -> str:
        return f"{self.kind} {self.summary} {self.pin}".rstrip()


class VerifierVerdict(Model):
    time: float
    tree: str
    passed: list[str] = []
    vetoes: dict[str, str] = {}  # a criterion's id, then the verifier's line


class Spend(Model):
    """None is unmeasured, never zero."""

    tokens: int | None = None
    usd: float | None = None
    partial: bool = False  # some of the work is not in these figures

    def __str__(self) -> str:
        if self.tokens is None and self.usd is None:
            return "unmeasured"
        tokens = "tokens unmeasured" if self.tokens is None else f"{self.tokens:,} tokens"
        usd = "cost unmeasured" if self.usd is None else dollars(self.usd)
        return f"{'at least ' if self.partial else ''}{tokens}, {usd}"


class Limits(Model):
    max_iterations: int
    replan_max: int
    max_idle_cycles: int
    max_minutes: float
    max_usd: float | None
    max_tokens: int | None
    check_timeout: float


class Outcome(StrEnum):
    DONE = "done"
    PENDING = "pending"  # it waits only on an approval
    STALLED = "stalled"
    LIMIT = "limit"
    STOPPED = "stopped"  # by a person
    PAUSED = "paused"  # after the one cycle that was asked for
    INTERRUPTED = "interrupted"  # its session or driver ended first


class Run(Record):
    id: str
    goal: str
    terms: Terms
    rubric_text: str = ""  # rubric.md as it was frozen
    limits: Limits
    host: str
    driven: bool = False  # by `loopharness run`, which grades between sessions
    once: bool = False
    sessions: list[str] = []  # the last one owns it
    starts: int = 0  # goes up with each resume, which voids what an earlier owner has yet to write
    branch: str | None = None
    base_commit: str | None = None
    base_tree: str  # the work tree at the start
    trusted_tree: str  # the tree that the tests are compared with
    trusted_grade: Grade | None = None  # of that tree, where an earlier run graded it
    bookmark: int = 0  # `Journal.since(bookmark)` yields what happened from the start on

    started: float
    ended: float | None = None
    seconds: float = 0  # time spent active, up to `ticked`
    ticked: float
    outcome: Outcome | None = None  # None while it is active
    why: str = ""
    final_head: str | None = None  # the commit that was checked out when it ended

    baseline: Grade | None = None  # before any work
    cycles: list[Cycle] = []
    usage: Spend = Field(default_factory=Spend)
    tampering: list[Tampering] = []  # as of the last cycle
    drift: list[str] = []  # how the files on disk differ from `terms`, without an approval
    verdicts: list[VerifierVerdict] = []
    waiting_on: list[str] = []  # ids of approval requests
    put_off_since: float | None = None  # when grading began to wait for background work

    @property
    def session(self) -> str:
        return self.sessions[-1]

    def add_session(self, session: str) -> None:
        self.sessions = [*(earlier for earlier in self.sessions if earlier != session), session]

    @property
    def active(self) -> bool:
        return self.outcome is None

    @property
    def unfinished(self) -> bool:
        """The next start picks it up."""
        return self.outcome in (None, Outcome.PENDING, Outcome.PAUSED, Outcome.INTERRUPTED)

    @property
    def grades(self) -> list[Grade]:
        return [*filter(None, [self.baseline]), *(cycle.grade for cycle in self.cycles)]

    @property
    def last_grade(self) -> Grade | None:
        return self.cycles[-1].grade if self.cycles else self.baseline

    @property
    def unaccepted(self) -> list[Tampering]:
        return [finding for finding in self.tampering if not finding.accepted]

    @property
    def vetoes(self) -> dict[str, str]:
        """The verifier's objections. Each stands until it passes that criterion, whatever changes meanwhile."""
        ids = {criterion.id for criterion in self.terms.criteria}
        standing: dict[str, str] = {}
        for verdict in self.verdicts:
            standing = {name: line for name, line in standing.items() if name in ids and name not in verdict.passed}
            standing |= {name: line for name, line in verdict.vetoes.items() if not self._failed_on(verdict.tree, name)}
        return standing

    def _failed_on(self, tree: str, criterion: str) -> bool:
        """A verifier that only repeats a command's failure adds nothing: the command decides when that is over."""
        grades = (grade for grade in self.grades if tree in (grade.tree, grade.tree_after))
        return any(result.id == criterion for grade in grades for result in grade.failing)

    @property
    def objections(self) -> set[str]:
        """The moved goalposts that wait for a person."""
        return {*self.drift, *(finding.key for finding in self.unaccepted)}

    @property
    def green(self) -> bool:
        """The rubric passed on committed work at the last cycle, with no veto."""
        return bool(self.cycles) and self.cycles[-1].grade.passed and self.cycles[-1].committed and not self.vetoes

    @property
    def proved(self) -> bool:
        """It is done, or all that is left is an action that the gate holds. Only such a run is pushed."""
        return self.outcome is Outcome.DONE or (self.outcome is Outcome.PENDING and self.green and not self.objections)

    def elapsed(self, now: float) -> float:
        return self.seconds + (max(0, now - self.ticked) if self.active else 0)

    @property
    def replans(self) -> int:
        return sum(bool(cycle.replan) for cycle in self.cycles)

    @property
    def human_gate(self) -> str:
        """What a person is needed for, in the words of state.md."""
        if self.outcome is Outcome.PENDING:
            return "pending_t2"
        if self.outcome in (Outcome.STALLED, Outcome.LIMIT):
            return "stalled"
        return "ready_for_merge" if self.outcome is Outcome.DONE else "none"


class _Latest(Record):
    id: str


def latest_run(project: Project) -> Run | None:
    """This work tree's active run, or else its last one."""
    latest = _Latest.load(_latest_file(project))
    return Run.load(run_file(project, latest.id)) if latest else None


def all_runs(project: Project) -> Iterator[Run]:
    """Newest first. A damaged record is left out."""
    for path in sorted(_folder(project).glob("*/run.json"), reverse=True):
        if run := Run.load_if_sound(path):
            yield run


def find_run(project: Project, run_id: str) -> Run:
    for run in all_runs(project):
        if run.id == run_id:
            return run
    raise InputError(f"This work tree has no run {run_id!r}.")


def save_run(project: Project, run: Run) -> None:
    run.save(run_file(project, run.id))
    _Latest(id=run.id).save(_latest_file(project))


def forget_latest(project: Project) -> None:
    _latest_file(project).unlink(missing_ok=True)


def run_folder(project: Project, run_id: str) -> Path:
    return _folder(project) / run_id


def run_file(project: Project, run_id: str) -> Path:
    return run_folder(project, run_id) / "run.json"


def _folder(project: Project) -> Path:
    return project.state_dir / "runs"


def _latest_file(project: Project) -> Path:
    return _folder(project) / "latest.json"
