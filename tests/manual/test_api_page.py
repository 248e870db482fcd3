"""The API page gives the values that the library has."""

import pkgutil
import re

from oodlib import corruptions


def test_each_constant_has_its_value(root):
    page = (root / "book/api.md").read_text("utf-8")
    rows = re.findall(r'^\| `([\w.]+)(?:\["(\w+)"\])?` \| (.*) \|$', page, re.MULTILINE)
    assert {key for _, key, _ in rows if key} == set(corruptions.GROUPS)
    for name, key, listed in rows:
        value = pkgutil.resolve_name(f"oodlib.{name}")
        assert listed == ", ".join(map(str, value[key] if key else value))
