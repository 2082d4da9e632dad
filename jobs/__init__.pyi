from .comparison import compare as compare
from .explanation import explain as explain
from .pipeline import run as run
from .prediction import predict as predict
from .run_results import Run as Run
from .run_results import open_run as open_run
