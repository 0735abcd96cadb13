#!/usr/bin/env python3
"""Draw docs/performance.svg from the first table of docs/performance.md."""

from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/performance.md"
LEFT, UNIT, ROW, TOP = 230, 400, 28, 50


def rows() -> list[tuple[str, float, float, float]]:
    """Each workload, with the ratios of mcp-strata, the floor and the target."""
    table = PAGE.read_text().split("|---|\n")[1].split("\n\n")[0]
    cells = [[cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return [(row[0], float(row[3]), float(row[4]), float(row[5])) for row in cells]


def draw() -> str:
    bottom = TOP + ROW * len(rows())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="20">Cost as a share of rmcp\'s. '
        "Blue: mcp-strata. Grey: no SDK. Red: the target.</text>",
        f'<path d="M{LEFT + UNIT} {TOP - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{LEFT + UNIT}" y="{TOP - 9}" text-anchor="middle">rmcp</text>',
    ]
    for index, (name, ours, floor, target) in enumerate(rows()):
        y = TOP + ROW * index
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{ours * UNIT:.0f}" height="13" fill="#2a6fc9"/>',
            f'<rect x="{LEFT}" y="{y + 14}" width="{floor * UNIT:.0f}" height="6" fill="#aaa"/>',
            f'<path d="M{LEFT + target * UNIT:.0f} {y - 1}v22" stroke="#d22" stroke-width="2"/>',
            f'<text x="{LEFT + max(ours, target) * UNIT + 6:.0f}" y="{y + 12}">{ours:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    PAGE.with_suffix(".svg").write_text(draw())
