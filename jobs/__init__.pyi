from .comparison import compare as compare
from .demo import run_demo as run_demo
from .explanation import explain as explain
from .pipeline import Outcome as Outcome
from .pipeline import run as run
from .prediction import predict as predict
from .run_results import Run as Run
from .run_results import open_run as open_run
