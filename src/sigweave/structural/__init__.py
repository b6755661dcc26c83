"""Copy number segments and rearrangement junctions: readers, filters, HRD scars and clusters."""
