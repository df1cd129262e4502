"""The geometry of small charts. Templates draw them."""

from collections.abc import Sequence


def line(values: Sequence[float | None], top: float, width: float, height: float) -> str:
    """Return an SVG path through values from 0 to `top`, broken where one is None. A lone value is a dot."""
    step = width / max(len(values) - 1, 1)
    commands = []
    is_broken = True
    for index, value in enumerate(values):
        if value is not None:
            x = index * step if len(values) > 1 else width
            y = height * (1 - value / (top or 1))
            commands.append(f"M{x:.1f} {y:.1f}h0" if is_broken else f"L{x:.1f} {y:.1f}")
        is_broken = value is None
    return "".join(commands)
