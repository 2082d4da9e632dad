"""Compiled loops over flat columns. Each module takes and gives awkward arrays."""
