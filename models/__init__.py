"""The networks: their training, and the results that they give each jet."""

import lazy_loader

# The names in __init__.pyi are imported on first use, since torch is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
