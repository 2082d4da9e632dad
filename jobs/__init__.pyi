from .pipeline import run as run
from .prediction import predict as predict
