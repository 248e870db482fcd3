"""A story in a row of pictures. It is markup, so it follows the page's width and theme."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from torch import Tensor
from torchvision.transforms.functional import to_pil_image

from oodlib.data.samples import to_float
from oodlib.plots.tables import Html


@dataclass(frozen=True, eq=False)
class Scene:
    """One step of a `storyboard`.

    Attributes:
        heading: What happens, in a few words.
        image: C × H × W, as uint8 or as floats in [0, 1].
        answer: A word or two to write on the image.
        is_right: Whether that answer is right. It gets a tick or a cross.
        text: A sentence to put beside the image.
    """

    heading: str
    image: Tensor
    answer: str
    is_right: bool
    text: str


def _address(image: Tensor) -> str:
    pixels = (255 * to_float(image).detach().cpu()).round().byte()
    png = io.BytesIO()
    to_pil_image(pixels).save(png, "png")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _markup(scene: Scene) -> str:
    kind, mark = ("right", "✓") if scene.is_right else ("wrong", "✗")
    description = escape(f"The image that is given the answer: {scene.answer}")
    image = f'<img src="{_address(scene.image)}" alt="{description}">'
    answer = f'<span class="{kind}">{mark} {escape(scene.answer)}</span>'
    words = f"<p><b>{escape(scene.heading)}</b> {escape(scene.text)}</p>"
    return f'<div class="scene"><div class="picture">{image}{answer}</div>{words}</div>'


def storyboard(scenes: Sequence[Scene]) -> Html:
    """The scenes side by side or, on a phone, one below another."""
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    row = "".join(map(_markup, scenes))
    return Html(f'<style>{style}</style><div class="storyboard"><div>{row}</div></div>')
