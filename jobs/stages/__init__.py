"""A module for each stage. Heavy imports are late, so that a run with nothing to do is quick."""
