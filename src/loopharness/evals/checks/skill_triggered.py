from loopharness.evals.checks.base import CheckResult, Evidence, Proposal, TrajectoryCheck
from loopharness.hosts.runner import ToolUse


class SkillTriggered(TrajectoryCheck, frozen=True):
    """The agent loaded the skill, or with `expect: false` left it alone."""

    skill: str | None = None  # unset, the skill under test
    expect: bool = True

    @property
    def subject(self) -> str:
        return self.skill or "this skill"

    def grade(self, evidence: Evidence) -> CheckResult:
        name = self.skill or evidence.skill
        calls = [step for step in evidence.transcript.steps if isinstance(step, ToolUse)]
        if not (calls or evidence.transcript.session):
            reason = "The agent's output is not a host's session, so it cannot show which skills were loaded."
            return self.undecided(reason, expected=_word(self.expect))
        load = next((call for call in calls if call.skill.rpartition(":")[2] == name and not call.failed), None)
        advice = "name requests like this one" if self.expect else "leave out requests like this one"
        return self.result(
            (load is not None) == self.expect,
            expected=_word(self.expect),
            actual=_word(load is not None),
            hint=f"The agent {'loaded' if load else 'never loaded'} the skill {name}.",
            proposal=Proposal(
                kind="skill_description",
                confidence="medium",
                instruction=f"Have the description of {name} {advice}.",
                patch_snippet=evidence.prompt[:200],
            ),
            transcript_span=evidence.span_of(load),
        )


def _word(triggered: bool) -> str:
    return "triggered" if triggered else "not triggered"
