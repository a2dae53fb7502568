"""Playing one trial: each turn goes to the agent, and its checks then grade what came back."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loopharness.evals.cases.model import Turn
from loopharness.evals.checks.base import Check, CheckResult, Evidence
from loopharness.evals.cost.budget import FIRST_CALL_USD, BudgetSpentError
from loopharness.evals.cost.model import Cost
from loopharness.evals.errors import InterruptedTrialError
from loopharness.evals.judge.panel import Panel
from loopharness.evals.settings import DEFAULT_BUDGET_USD
from loopharness.evals.trials.model import Outcome, Trial, TrialResult
from loopharness.evals.trials.sandbox import Sandbox, open_sandbox
from loopharness.hosts.programs import credentials_in
from loopharness.hosts.runner import Job, Transcript, Usage
from loopharness.support.errors import HarnessError
from loopharness.support.processes import LaunchError
from loopharness.support.secrets import redact, redact_json

if TYPE_CHECKING:
    from loopharness.evals.engine import Engine

HARNESS_ERROR = "harness_error"
_MAX_ACTUAL = 4000


class Attempt:
    """One trial under way."""

    def __init__(self, engine: "Engine", trial: Trial) -> None:
        self.engine, self.trial = engine, trial
        self.runner = engine.runner(trial.variant.runner)
        self.folder = engine.folder.of_trial(trial)
        self.judge = Panel(
            settings=engine.settings,
            budget=engine.budget,
            prices=engine.prices,
            trial_runner=self.runner.name,
            interrupted=engine.stopped.is_set,
        )
        self.checks: list[CheckResult] = []
        self.spending: list[Usage] = []
        self.credentials: list[str] = []
        self.seconds = 0.0
        self.session: str | None = None
        self.error: str | None = None

    def play(self) -> TrialResult:
        with open_sandbox(self.engine.scratch) as sandbox:
            sandbox.add_fixtures(self.trial.case.fixtures)
            sandbox.add_skills(self.trial.variant.skills, self.runner)
            try:
                for number, turn in enumerate(self.trial.case.turns, 1):
                    if self.error is None:
                        self._play_turn(number, turn, sandbox)
            except BudgetSpentError as error:
                self.fail("budget", str(error))
            except LaunchError as error:
                self.fail("spawn_failed", str(error))
            sandbox.keep_work(self.folder / "workdir", self.credentials)
        return self.result()

    def fail(self, cause: str, reason: str) -> None:
        """Record a harness error. It takes the place of every check."""
        self.error = redact(reason)
        self.checks = [
            CheckResult(
                kind=HARNESS_ERROR,
                passed=False,
                error=True,
                failed_check_id=f"{cause}:{self.trial.case.id}",
                expected="a complete transcript",
                actual=self.error,
                diff_hint=self.error,
            )
        ]

    def result(self) -> TrialResult:
        case, variant, outcome = self.trial.case, self.trial.variant, Outcome.of_checks(self.checks)
        return TrialResult(
            skill=case.skill,
            case_id=case.id,
            variant=variant.name,
            repetition=self.trial.repetition,
            model=variant.model,
            runner=variant.runner,
            outcome=outcome,
            passed=outcome is Outcome.PASS,
            error=self.error,
            checks=self.checks,
            cost=Cost.of(self.spending, self.judge.spending),
            seconds=round(self.seconds, 4),
            folder=str(self.folder),
        )

    def _play_turn(self, number: int, turn: Turn, sandbox: Sandbox) -> None:
        path = self.folder / transcript_name(number)
        transcript = self._ask_agent(turn.prompt, sandbox, path)
        if transcript.error:
            cause = "timeout" if transcript.error.startswith("timed out") else "transcript"
            self.fail(cause, f"The agent did not finish: {transcript.error.rstrip('.')}.")
            return
        evidence = Evidence(
            transcript=transcript,
            transcript_path=path,
            workdir=sandbox.work,
            prompt=turn.prompt,
            skill=self.trial.case.skill,
            env=sandbox.check_env(self.engine.env),
            credentials=self.credentials,
            settings=self.engine.settings,
            judge=self.judge,
            interrupted=self.engine.stopped.is_set,
        )
        self.checks += grade(turn.checks, evidence)

    def _ask_agent(self, prompt: str, sandbox: Sandbox, path: Path) -> Transcript:
        engine, variant = self.engine, self.trial.variant
        timeout = self.trial.case.max_seconds or engine.settings.max_seconds
        guess = FIRST_CALL_USD
        if variant.runner == "command":  # often free to run, so the usual budget must let every worker start
            guess = min(guess, DEFAULT_BUDGET_USD / engine.settings.jobs)
        with engine.budget.reserve(lambda: engine.estimate(self.trial), seconds=timeout, guess=guess) as reservation:
            job = Job(
                prompt=prompt,
                cwd=sandbox.work,
                env=sandbox.agent_env(self.runner, engine.env),
                transcript_path=path,
                timeout=timeout,
                model=variant.model,
                resume=self.session,
                max_usd=reservation.usd,
                allow_tools=True,
                options=variant.options,
                interrupt=engine.stopped.is_set,
            )
            self.credentials = credentials_in(job.env)
            transcript = self.runner.run(job)
            usage = engine.prices.priced(transcript.usage, transcript.model, variant.model)
            reservation.spent = usage.usd or 0
            if reservation.spent or not transcript.error:
                engine.note_cost(variant, reservation.spent)
        if transcript.interrupted:
            raise InterruptedTrialError
        self.spending.append(usage)
        self.seconds += transcript.seconds
        self.session = transcript.session or None
        return transcript


def transcript_name(turn: int) -> str:
    return "transcript.jsonl" if turn == 1 else f"transcript-{turn}.jsonl"


def grade(checks: tuple[Check, ...], evidence: Evidence) -> list[CheckResult]:
    """Every check's result, fit to be stored."""
    results = []
    for check in checks:
        try:
            result = check.grade(evidence)
        except (HarnessError, OSError) as error:
            result = check.undecided(str(error))
        if evidence.interrupted():
            raise InterruptedTrialError  # a command that we stopped must not be graded
        if not evidence.settings.autofix:
            result.fix_proposal = None
        results.append(result)
    # Redacted before they are cut short, which could leave half of a credential.
    return [
        _shortened(fields) for fields in redact_json([result.model_dump() for result in results], evidence.credentials)
    ]


def _shortened(fields: dict[str, Any]) -> CheckResult:
    actual = fields["actual"] if isinstance(fields["actual"], str) else json.dumps(fields["actual"])
    if len(actual) > _MAX_ACTUAL:
        fields["actual"] = f"{actual[:_MAX_ACTUAL]}… ({len(actual):,} characters)"
    return CheckResult.model_validate_json(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
