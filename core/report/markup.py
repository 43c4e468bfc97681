"""The two ways to write HTML and SVG: text, which is escaped, and elements."""

from html import escape

from ..privacy import visible


def escaped(text: str) -> str:
    return escape(visible(text.replace("\r", "").replace("\n", " ").replace("\t", " ")))


def element(tag: str, *markup: str, **attributes: str | float) -> str:
    """In an attribute's name `_` stands for `-`, or is dropped at the end, as in `class_`."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_value(value)}"'
        for name, value in attributes.items()
        if value != ""
    )
    return f"<{tag}{written}>{''.join(markup)}</{tag}>"


def _value(value: str | float) -> str:
    return escaped(value) if isinstance(value, str) else f"{round(value, 2):g}"
