"""A trial's dealings with its agent: one session, turn by turn, each paid for from the budget."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from loopharness.evals.cases.model import Turn
from loopharness.evals.cases.steps import Restart
from loopharness.evals.cost.budget import CAUTIOUS_CALL_USD, FIRST_CALL_USD
from loopharness.evals.errors import InterruptedTrialError
from loopharness.evals.settings import DEFAULT_BUDGET_USD
from loopharness.evals.tools.bench import Bench
from loopharness.evals.trials.model import Trial
from loopharness.evals.trials.observing import HostRun, Observed, TurnRecord, save_turn, transcript_name
from loopharness.evals.trials.restarts import Tripwire
from loopharness.evals.trials.sandbox import Sandbox
from loopharness.hosts.programs import credentials_in, passes_credentials
from loopharness.hosts.runner import Job, Transcript
from loopharness.journal import Entry, Journal

if TYPE_CHECKING:
    from loopharness.evals.engine import Engine


class Conversation:
    def __init__(self, engine: "Engine", trial: Trial, sandbox: Sandbox, folder: Path) -> None:
        self._engine, self._trial, self._folder = engine, trial, folder
        self.sandbox, self.runner = sandbox, engine.runner(trial.variant.runner)
        self._bench = Bench(sandbox.root / "tools", trial.case.tools)
        self._env = sandbox.agent_env(self.runner, engine.env) | self._bench.env
        self._bookmark = 0
        self.credentials = credentials_in(self._env)
        self.session: str | None = None
        self.runs: list[HostRun] = []
        self.turns: list[Observed] = []

    def take_turn(self, turn: Turn) -> Observed:
        number, earlier = len(self.turns) + 1, len(self.runs)
        for action in turn.before:
            action.apply(self)
        if turn.restart:
            transcripts = self._ask_and_restart(turn.prompt, turn.restart, number)
        else:
            transcripts = [self._ask(turn.prompt, number)]
        record = TurnRecord(runs=self.runs[earlier:], journal=self._new_events())
        if self._trial.case.is_scenario:
            save_turn(record, self._folder, number, self.credentials)
        self.turns.append(Observed.of(record, transcripts, self._folder))
        return self.turns[-1]

    def _ask_and_restart(self, prompt: str, restart: Restart, number: int) -> list[Transcript]:
        first = self._ask(prompt, number, Tripwire(restart, self._bench))
        self._bench.set_trap(())
        return [first, self._ask(restart.prompt, number)] if self.runs[-1].killed else [first]

    def _ask(self, prompt: str, number: int, tripwire: Tripwire | None = None) -> Transcript:
        engine, variant, path = self._engine, self._trial.variant, self._folder / transcript_name(number)
        timeout = self._trial.case.max_seconds or engine.settings.max_seconds
        guess = self._first_call_usd()
        with engine.budget.reserve(lambda: engine.estimate(self._trial), seconds=timeout, guess=guess) as reservation:
            job = Job(
                prompt=prompt,
                cwd=self.sandbox.work,
                env=self._env,
                transcript_path=path,
                timeout=timeout,
                model=variant.model,
                resume=self.session,
                max_usd=reservation.usd,
                allow_tools=True,
                mcp_servers=self._bench.mcp_servers,
                options=variant.options,
                interrupt=engine.stopped.is_set,
            )
            if tripwire:
                job = dataclasses.replace(
                    job, on_step=tripwire.see, interrupt=lambda: engine.stopped.is_set() or tripwire.poll()
                )
            transcript = self.runner.run(job)
            usage = engine.prices.priced(transcript.usage, transcript.model, variant.model)
            reservation.spent = usage.usd or 0
            if reservation.spent or not transcript.error:
                engine.note_cost(variant, reservation)
        if killed := transcript.interrupted:
            if engine.stopped.is_set():
                raise InterruptedTrialError
            path = path.rename(path.with_name(transcript_name(number, killed=True)))
        calls = self._bench.new_calls()
        self.runs.append(
            HostRun(file=path.name, seconds=transcript.seconds, usage=usage, killed=killed, tool_calls=calls)
        )
        self.session = transcript.session or self.session
        return transcript

    def _first_call_usd(self) -> float:
        """What to hold for a call of unknown cost. A host stops at that amount, but nothing can stop a `command`."""
        if self._trial.variant.runner != "command":
            return FIRST_CALL_USD
        if passes_credentials(self._engine.env):
            return CAUTIOUS_CALL_USD
        # It is given no key to spend with, so the usual budget must let every worker start.
        return min(FIRST_CALL_USD, DEFAULT_BUDGET_USD / self._engine.settings.jobs)

    def _new_events(self) -> list[Entry] | None:
        """Only in a repository is the journal's place known from outside the trial's HOME."""
        if not self._trial.case.repository or not (self.sandbox.work / ".git").is_dir():
            return None
        journal = Journal(self.sandbox.project)
        entries, self._bookmark = list(journal.since(self._bookmark)), journal.end()
        return entries
