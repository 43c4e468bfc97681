"""What an author does: sweep, freeze, measure and pack."""
