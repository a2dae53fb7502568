from hypothesis import given
from hypothesis import strategies as st

from loopharness.pages.charts import Point, line_chart
from loopharness.pages.render import duration


@given(st.lists(st.none() | st.floats(0, 7), max_size=60))
def test_points_stay_inside_the_chart_and_unmeasured_ones_leave_a_gap(values):
    chart = line_chart("", [Point("", value) for value in values], top=7)
    assert all(0 < placed.x < 100 and 0 < placed.y < 100 for placed in chart.points)
    assert all(placed.point.value is not None for segment in chart.segments for placed in segment)
    assert sum(placed.labelled for placed in chart.points) <= 12


def test_durations():
    assert [duration(seconds) for seconds in (0.24, 42, 59.9, 3599, 8100)] == [
        "0.2 s", "42 s", "1 min", "1 h 0 min", "2 h 15 min",
    ]  # fmt: skip
