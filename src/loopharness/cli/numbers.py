import math
from typing import Any

import click


class Positive(click.FloatRange):
    """click's own range lets `nan` and `inf` through, and neither is a limit."""

    def __init__(self) -> None:
        super().__init__(min=0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail("it must be a finite number.", param, ctx)
        return number
