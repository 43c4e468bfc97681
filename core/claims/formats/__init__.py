"""One module for each kind of circuit file. `circuit_files` is the way in."""
