"""Passing tests over steps."""

from collections.abc import Sequence

from pocket_agent.traces.timeline import Point
from pocket_agent.web.browser.dom import Element, h

_LEFT, _RIGHT, _TOP, _BOTTOM = 36, 470, 8, 72


def chart(curves: Sequence[Sequence[Point]], *, cursor: int | None = None) -> Element:
    """With a `cursor`, the chart is also a map: a click on a step has the action `go_to_step`."""
    steps = max([1, *(point.step for curve in curves for point in curve)])
    total = max([1, *(point.total for curve in curves for point in curve)])
    width = (_RIGHT - _LEFT) / steps

    def x(step: float) -> float:
        return round(_LEFT + step * width, 1)

    def y(passing: int) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * passing / total, 1)

    parts = [h("text", str(n), x=_LEFT - 6, y=y(n) + 4, text_anchor="end") for n in (0, total)]
    parts += [h("line", x1=_LEFT, x2=_RIGHT, y1=y(n), y2=y(n)) for n in (0, total)]
    parts.append(h("text", "Passing tests, by step", x=_LEFT, y=_BOTTOM + 15))
    parts.append(h("text", f"step {steps}", x=_RIGHT, y=_BOTTOM + 15, text_anchor="end"))
    for tag, curve in zip(("polyline", "polyline.second"), curves, strict=False):
        levels = zip(curve, [*curve[:1], *curve], strict=False)
        points = (
            f"{x(now.step)},{y(before.passing)} {x(now.step)},{y(now.passing)}" for now, before in levels
        )
        parts.append(h(tag, points=" ".join(points)))
    if cursor is not None:
        parts.append(h("line.cursor", x1=x(cursor), x2=x(cursor), y1=0, y2=_BOTTOM + 3))
        stride = 1 + steps // 100
        parts += [
            h(
                "rect",
                x=x(n - stride / 2),
                width=width * stride,
                height=_BOTTOM,
                data_action="go_to_step",
                data_value=n,
            )
            for n in range(0, steps + 1, stride)
        ]
    story = "; ".join(f"from {c[0].passing} to {c[-1].passing} in {c[-1].step} steps" for c in curves if c)
    return h(
        "svg.chart", *parts, viewBox="0 0 480 92", role="img", aria_label=f"Chart of passing tests: {story}"
    )
