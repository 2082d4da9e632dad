from .inspection import inspect_file as inspect_file
from .readers.formats import read_events as read_events
from .thermal import subtract_thermal as subtract_thermal
