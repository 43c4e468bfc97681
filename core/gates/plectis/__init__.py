"""All that knows the Plectis format: the 29-field row, the toy model and the negative cases. Format 1 is this too."""
