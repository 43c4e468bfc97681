"""Report formats for `--check`. Each module has `render(results) -> str`."""

FORMATS = ("text", "json", "sarif", "junit", "github", "markdown")
