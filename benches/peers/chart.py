"""A dot for each engine and case, on a logarithmic axis of time."""

from math import ceil, floor, log10

COLOURS = ["#0a66d6", "#7a7a7a", "#d99a00", "#c4314b", "#1f9160", "#7b4fc9"]
LEFT, WIDTH, TOP, ROW = 130, 620, 56, 24


def draw(micros: dict[str, dict[str, float]]) -> str:
    """SVG for the microseconds of each case, by engine. The first engine stands out."""
    cases = list(next(iter(micros.values())))
    powers = [log10(value) for times in micros.values() for value in times.values()]
    low, high, bottom = floor(min(powers)), ceil(max(powers)), TOP + ROW * len(cases)

    def x(power: float) -> str:
        return f"{LEFT + WIDTH * (power - low) / (high - low):.1f}"

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for power in range(low, high + 1):
        label = f"{10.0 ** (power - 3):g} ms" if power >= 3 else f"{10.0**power:g} µs"
        parts.append(f'<path d="M{x(power)} {TOP - 12}V{bottom - 8}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(power)}" y="{bottom + 10}" text-anchor="middle">{label}</text>')
    for row, case in enumerate(cases):
        y = TOP + ROW * row
        parts.append(f'<text x="{LEFT - 12}" y="{y + 4}" text-anchor="end">{case}</text>')
        parts.append(f'<path d="M{LEFT} {y}h{WIDTH}" stroke="#eee"/>')
    for place, (engine, times) in enumerate(micros.items()):
        dot = f'r="{4.5 if place else 6}" fill="{COLOURS[place]}" fill-opacity="0.85"'
        parts.append(f'<circle cx="{LEFT + 105 * place}" cy="20" {dot}/>')
        parts.append(f'<text x="{LEFT + 105 * place + 12}" y="24">{engine}</text>')
        for case, time in times.items():
            parts.append(f'<circle cx="{x(log10(time))}" cy="{TOP + ROW * cases.index(case)}" {dot}/>')
    size = f'viewBox="0 0 {LEFT + WIDTH + 40} {bottom + 24}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
