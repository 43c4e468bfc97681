"""Arguments, exit codes and report formats."""
