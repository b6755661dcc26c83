"""Functions that plot result tables as matplotlib figures. `sigweave.pl` exports most of them."""
