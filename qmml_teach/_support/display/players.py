"""The HTML of sliders and 3D views. Each carries its own script, and needs no kernel or network."""

import base64
import html
import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

ALT = re.compile(r'^<div class="(?:slider|atoms)"><img [^>]*?alt="([^"]*)"')  # finds the description again
ON_PAPER = (
    "<style>@media screen { .atoms:has(canvas) > img { display: none !important } }"
    "@media print { .atoms > :not(img), .slider > div { display: none !important } }</style>"
)


def picture(fig: Figure, alt: str, shown: bool = True) -> str:
    """The figure as it stands."""
    fig.savefig(png := io.BytesIO(), format="png")
    return (
        f'<img src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}" '
        f'alt="{html.escape(alt)}" style="max-width:100%;display:{"block" if shown else "none"}">'
    )


def slider(pictures: Sequence[str], labels: Sequence[str], start: int) -> str:
    """Pictures, of which one shows at a time."""
    return f'<div class="slider">{"".join(pictures)}{_controls(labels, start, 700)}{_script("slider")}</div>'


def atoms(still: str, scene: Mapping[str, Any], labels: Sequence[str], alt: str) -> str:
    """A scene for atoms.js to draw, and the picture that stands in for it where no script runs."""
    view = (
        f'<qmml-atoms tabindex="0" role="img" aria-label="{html.escape(alt)}" '
        f'data-scene="{html.escape(json.dumps(scene, separators=(",", ":")))}"></qmml-atoms>'
    )
    controls = _controls(labels, 0, 60) + _script("slider") if len(labels) > 1 else ""
    return f'<div class="atoms">{still}{view}{controls}{_script("atoms")}</div>'


def _controls(labels: Sequence[str], start: int, milliseconds: int) -> str:
    first = html.escape(labels[start])
    return (
        f'<div class="player" data-labels="{html.escape(json.dumps(labels))}" '
        f'data-delay="{milliseconds}" '
        'style="display:flex;flex-wrap:wrap;align-items:center;gap:.6em;max-width:40em;margin:.5em 0">'
        '<button type="button" name="play" style="min-width:4.2em">Play</button>'
        '<button type="button" name="back">Back</button>'
        f'<input type="range" aria-label="Frame" aria-valuetext="{first}" min="0" max="{len(labels) - 1}" '
        f'value="{start}" style="flex:1;width:4em">'
        '<button type="button" name="next">Next</button>'
        f'<output style="min-width:{max(map(len, labels))}ch">{first}</output></div>'
    )


def _script(name: str) -> str:
    return f"{ON_PAPER}<script>{Path(__file__).with_name(f'{name}.js').read_text(encoding='utf-8')}</script>"
