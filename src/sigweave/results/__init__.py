"""Result types of the stages, and the reading and provenance of a results directory."""
