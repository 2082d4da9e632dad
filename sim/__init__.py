"""Getting events: readers, generators, the thermal subtraction, and the detector."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that planning a run loads no arrays.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
