"""Bounds on how often something happened."""

from typing import Self

from pydantic import NonNegativeInt, model_validator

from loopharness.evals.checks.base import TrajectoryCheck


class Counted(TrajectoryCheck, frozen=True):
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_fail_and_pass(self) -> Self:
        if not self.min and self.max is None:
            raise ValueError("needs `max`, or a `min` of 1 or more, or else it could never fail")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`, so it could never pass")
        return self

    @property
    def bounds(self) -> str:
        if self.max is None:
            return f"at least {self.min}"
        if self.max == (self.min or 0):
            return f"exactly {self.max}"
        return f"{self.min} to {self.max}" if self.min else f"at most {self.max}"

    def allows(self, count: int) -> bool:
        return (self.min or 0) <= count and (self.max is None or count <= self.max)
