"""One module for each stage, which the plan finds by itself. See `workflow.stage.Stage`."""
