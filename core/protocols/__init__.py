"""One protocol for each kind of claim: it names the runs that test the claim, and grades what they give."""
