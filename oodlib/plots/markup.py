"""HTML for a notebook's outputs. It holds its own pictures and styles."""

import base64
import io
from pathlib import Path

import PIL.Image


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


def data_url(image: PIL.Image.Image) -> str:
    """An address that holds the image itself."""
    return f"data:image/png;base64,{base64.b64encode(png(image)).decode()}"
