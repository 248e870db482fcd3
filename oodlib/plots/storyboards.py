"""A story in a row of pictures. It is markup, so it follows the page's width and theme."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from torch import Tensor

from oodlib.plots import origins
from oodlib.plots.markup import Html, data_url, web_file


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


def _markup(scene: Scene) -> str:
    kind, mark = ("right", "✓") if scene.is_right else ("wrong", "✗")
    answer = escape(scene.answer)
    return (
        '<div class="scene"><div class="picture">'
        f'<img src="{data_url(scene.image)}" alt="The image that is given the answer: {answer}">'
        f'<span class="{kind}">{mark} {answer}</span></div>'
        f"<p><b>{escape(scene.heading)}</b> {escape(scene.text)}</p></div>"
    )


def storyboard(scenes: Sequence[Scene], caption: str = "") -> Html:
    """The scenes side by side or, on a phone, one below another, and then a caption."""
    style = web_file("storyboard.css")
    row = "".join(map(_markup, scenes))
    below = f"<p>{origins.label('')}<em>{escape(caption)}</em></p>" if caption else ""
    return Html(f'<style>{style}</style><div class="storyboard"><div>{row}</div></div>{below}')
