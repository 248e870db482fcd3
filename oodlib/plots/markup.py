"""HTML for a notebook's outputs. It holds its own pictures and styles."""

import base64
import io
from pathlib import Path

import PIL.Image
from torch import Tensor

from oodlib.data.samples import to_float


class Html(str):
    """Markup that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return f'<div class="oodlib tex2jax_ignore mathjax_ignore">{self}</div>'

    def __repr__(self) -> str:
        return "<formatted output>"


def web_file(name: str) -> str:
    """A script or a style sheet from the folder ``web``."""
    return (Path(__file__).with_name("web") / name).read_text(encoding="utf-8")


def png(image: PIL.Image.Image) -> bytes:
    """An image as a file."""
    file = io.BytesIO()
    image.save(file, "png", compress_level=4)
    return file.getvalue()


def data_url(image: Tensor) -> str:
    """An address that holds a grey or colour image itself. That is C × H × W."""
    levels = (255 * to_float(image)).round().clamp(0, 255).byte().cpu()
    picture = PIL.Image.fromarray(levels.permute(1, 2, 0).squeeze(2).numpy())
    return f"data:image/png;base64,{base64.b64encode(png(picture)).decode()}"
