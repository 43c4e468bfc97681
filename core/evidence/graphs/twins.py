"""How a graph names an error node after an id collision; see `collisions`."""

TWIN_SUFFIX = " (error)"
