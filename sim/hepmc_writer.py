"""Writing events as HepMC3 text, which is how Delphes takes them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.kinematics import to_cartesian
from ..core.schema import HOLE, THERMAL
from .events import Events


def write_hepmc(path: Path, batches: Iterable[Events]) -> None:
    """Momenta are in single precision. Thermal momenta are written as holes."""
    with path.open("wb") as file:
        file.write(b"HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\n")
        for events in batches:
            lines = _particle_lines(events)
            ends = np.frombuffer(lines.buffers()[1], np.int32)[events.particles.offsets].tolist()
            text = memoryview(lines.buffers()[2] or b"")
            for i, count in enumerate(events.particles.counts.tolist()):
                # Delphes takes an event as whole when it has seen a particle from "vertex 0".
                header = (
                    f"E {events.number[i]} 0 {count}\nU GEV MM\nW {float(events.weight[i])!r}\n"
                )
                file.write(header.encode())
                file.write(text[ends[i] : ends[i + 1]])
        file.write(b"HepMC::Asciiv3-END_EVENT_LISTING\n")


def _particle_lines(events: Events) -> pa.Array:
    particles = events.particles
    momenta = particles.momenta()
    fields = [
        particles.positions + 1,
        particles["pdg_id"],
        *to_cartesian(*momenta).astype(np.float32),
        momenta[-1].astype(np.float32),
    ]
    index, *rest = (pc.cast(pa.array(field), pa.string()) for field in fields)
    status = pc.if_else(particles["status"] == THERMAL, f"{HOLE}\n", "1\n")
    return pc.binary_join_element_wise("P", index, "0", *rest, status, " ")
