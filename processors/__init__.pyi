from .embedding import Background as Background
from .jets import find_jets as find_jets
from .jets import soft_drop as soft_drop
from .jets import splittings as splittings
from .jets import subtract_background as subtract_background
from .observation import ObservableProcessor as ObservableProcessor
from .reconstruction import JetProcessor as JetProcessor
