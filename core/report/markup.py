"""The two ways to write HTML and SVG: text, which is escaped, and elements."""

from functools import lru_cache
from html import escape

from ..privacy import visible


def escaped(text: str) -> str:
    return escape(visible(text.replace("\r", "").replace("\n", " ").replace("\t", " ")))


def element(tag: str, *markup: str, **attributes: str | float) -> str:
    """In an attribute's name `_` stands for `-`, or is dropped at the end, as in `class_`."""
    written = "".join([_attribute(name, value) for name, value in attributes.items()])
    return f"<{tag}{written}>{''.join(markup)}</{tag}>"


@lru_cache(maxsize=4096)  # a page repeats most of its attributes hundreds of times
def _attribute(name: str, value: str | float) -> str:
    text = escaped(value) if isinstance(value, str) else f"{value:z.2f}".rstrip("0").rstrip(".")
    return f' {name.rstrip("_").replace("_", "-")}="{text}"' if text else ""
