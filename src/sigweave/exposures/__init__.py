"""Known signatures: refitting samples to them, and matching de novo signatures against them."""
