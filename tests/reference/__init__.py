"""The reconstruction on C++ FastJet and fjcontrib, compiled against the `fastjet` wheel."""

import atexit
import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import fastjet
import numpy as np

from jetquench.core.physics import Subtraction


@functools.cache
def executable():
    wheel = Path(fastjet.__file__).parent
    libraries = next(wheel.glob("lib*/libfastjet.so")).parent
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    command = [
        "g++",
        "-O3",
        "-std=c++17",
        f"-I{wheel / 'include'}",
        Path(__file__).with_name("chain.cc"),
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries}",
        "-Wl,--disable-new-dtags",
        "-lfastjetcontribfragile",
        "-lfastjettools",
        "-lfastjet",
        "-o",
        folder / "chain",
    ]
    subprocess.run(command, check=True)
    return folder / "chain"


def run_cpp(events, subtract=True, radius=0.4, modulation=None, **subtraction):
    """Each event's rho, particles and jets, and the CPU seconds of each step."""
    rows = [
        np.stack([np.asarray(e[n], float) for n in ("pt", "eta", "phi", "mass")], 1) for e in events
    ]
    terms = np.empty((len(rows), 0)) if modulation is None else np.hstack(modulation)
    stream = b"".join(
        np.int64(len(event)).tobytes() + own.tobytes() + event.tobytes()
        for event, own in zip(rows, terms, strict=True)
    )
    s = Subtraction(**subtraction)
    arguments = [
        int(subtract),
        radius,
        s.max_eta,
        s.tile_size,
        s.ghost_area,
        s.max_distance,
        s.alpha,
        int(modulation is not None),
    ]
    done = subprocess.run(
        [executable(), *map(str, arguments)], input=stream, capture_output=True, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()], json.loads(
        done.stderr.splitlines()[-1]
    )
