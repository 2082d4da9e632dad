"""Columnar physics, as plain functions on awkward arrays, and the coffea processors that run it."""

import lazy_loader

# The names in __init__.pyi are imported on first use: coffea and FastJet are slow to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
