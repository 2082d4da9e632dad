from .clustering import find_jets as find_jets
from .declustering import soft_drop as soft_drop
from .declustering import splittings as splittings
from .embedding import Background as Background
from .observation import ObservableProcessor as ObservableProcessor
from .reconstruction import JetProcessor as JetProcessor
from .subtraction import subtract_background as subtract_background
