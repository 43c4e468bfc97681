"""Pure drawing: data and a width in, lines of text out. The command line prints some of these too."""
