from .embedding import Background as Background
from .jets import background_modulation as background_modulation
from .jets import find_jets as find_jets
from .jets import soft_drop as soft_drop
from .jets import splittings as splittings
from .jets import subtract_background as subtract_background
from .kernels.density import Modulation as Modulation
from .reconstruction import JetProcessor as JetProcessor
