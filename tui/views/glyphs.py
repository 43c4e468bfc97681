"""ASCII stand-ins for the characters that views draw with, one cell for one cell."""

lazy import unicodedata

_STAND_INS = {
    "─╌–—▔▁": "-",
    "━═": "=",
    "│╎┆▏▕▊▎": "|",
    "┃": "H",
    "║╔╗╚╝█▆": "#",
    "╭╮·": ".",
    "╰╯": "'",
    "┌┐└┘┼├┤┬┴✓": "+",
    "┏┓┗┛●◆•": "*",
    "▸▶→": ">",
    "↑": "^",
    "↓": "v",
    "✗×": "x",
    "○◇": "o",
    "░": ":",
    "▒": "+",
    "▓": "%",
    "…": "~",
    "“”": '"',
}
_TABLE = {ord(glyph): plain for glyphs, plain in _STAND_INS.items() for glyph in glyphs}


def to_ascii(text: str) -> str:
    if text.isascii() or (text := text.translate(_TABLE)).isascii():
        return text
    return "".join(each if each.isascii() else _unknown(each) for each in text)


def _unknown(character: str) -> str:
    if unicodedata.combining(character):
        return ""
    return "??" if unicodedata.east_asian_width(character) in "WF" else "?"
