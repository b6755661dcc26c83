"""The public functions, `sigweave.*`. Each validates its arguments and calls `sigweave.stages`."""
