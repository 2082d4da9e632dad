"""The public functions, on one core."""

import lzma
import math

import awkward as ak
import numpy as np
import pyhepmc
from helpers import DATA, JETQUENCH, embedded
from measure import of_call, of_command, on_cores, row
from reference import run_cpp

from jetquench.core.generators import Angantyr
from jetquench.core.kinematics import Momenta
from jetquench.processors import (
    background_modulation,
    find_jets,
    soft_drop,
    splittings,
    subtract_background,
)
from jetquench.sim import inspect_file, read_events, subtract_thermal
from jetquench.sim.generators import angantyr
from jetquench.sim.readers.formats import reader_for
from jetquench.sim.writers import write_hepmc, write_parquet

OTHER_SETTINGS = [
    {"alpha": 0},
    {"alpha": 2, "max_distance": 0.15},
    {"ghost_area": 0.0025, "max_distance": 0.5},
    {"ghost_area": 0.02},
]


def uncut_background(work):
    if not (path := work / "uncut.parquet").exists():
        write_parquet(path, [angantyr.generate(Angantyr(events=3, min_pt=0, max_eta=4), 1, 3)])
    return path


def kernels(files, work):
    signal, background = files["medium"][0], files["background"][0]
    events = embedded(200, signal=signal, background=background)
    uncut = embedded(12, signal=signal, background=uncut_background(work))
    generated = read_events(signal).particles[:2000]
    bare = ak.values_astype(subtract_thermal(generated)[events.fields], float)
    inputs = {
        "5 embedded events": (events[:5], {}),
        "200 embedded events": (events, {}),
        f"12 events of {ak.mean(ak.num(uncut)):,.0f} particles, no pT cut": (uncut, {}),
        f"{len(bare):,} events, no background": (bare, {}),
        **{
            "30 events, " + ", ".join(f"{k} {v}" for k, v in s.items()): (events[:30], s)
            for s in OTHER_SETTINGS
        },
    }
    with on_cores(1):
        for name, (given, settings) in inputs.items():
            cost, cpp = (
                of_call(subtract_background, given, **settings),
                run_cpp(given, **settings)[1],
            )
            row("`subtract_background`", name, cost, "fjcontrib", cpp["subtraction_s"])
        flowing = embedded(
            200, signal=signal, background=(files["hydjet"] or files["background"])[0]
        )
        cpp = run_cpp(flowing, modulation=background_modulation(flowing))[1]
        cost = of_call(subtract_background, flowing, flow=True)
        row(
            "`subtract_background`",
            "200 events, flow fitted",
            cost,
            "fjcontrib",
            cpp["subtraction_s"],
        )
        for count in (5, 200):
            cost = of_call(background_modulation, flowing[:count])
            row("`background_modulation`", f"{count} embedded events", cost)
        subtracted = subtract_background(events)[0]
        for count, radius in [(5, 0.4), (200, 0.2), (200, 0.4), (200, 0.8)]:
            name, given = f"{count} subtracted events, R = {radius}", subtracted[:count]
            cpp, jets = run_cpp(given, False, radius)[1], find_jets(given, radius=radius)
            row(
                "`find_jets`",
                name,
                of_call(find_jets, given, radius=radius),
                "FastJet",
                cpp["clustering_s"],
            )
            row("`splittings`", name, of_call(splittings, jets), "FastJet", cpp["declustering_s"])
            if radius == 0.4:
                row("`soft_drop`", name, of_call(soft_drop, splittings(jets)))
        for given in (generated[:5], generated):
            row(
                "`subtract_thermal`",
                f"{len(given):,} medium events",
                of_call(subtract_thermal, given),
            )


def with_pyhepmc(path):
    columns = []
    with pyhepmc.open(path) as file:
        for event in file:
            particles = event.numpy.particles
            final = particles.status == 1
            columns.append(
                [getattr(particles, name)[final] for name in ("px", "py", "pz", "e", "pid")]
            )
    return [np.concatenate(column) for column in zip(*columns, strict=True)]


def with_history(events, path, format):
    """As generators write them: through the HepMC library, with a vertex for every decay."""
    with pyhepmc.open(path, "w", format=format) as file:
        for index in range(len(events)):
            momenta = Momenta.of(events[index : index + 1].particles).cartesian().T
            event, root = pyhepmc.GenEvent(), pyhepmc.GenVertex()
            root.add_particle_in(pyhepmc.GenParticle((0, 0, 2510, 2510), 2212, 4))
            event.add_vertex(root)
            for pair in zip(momenta[::2], momenta[1::2], strict=False):
                parent, decay = pyhepmc.GenParticle(sum(pair), 113, 2), pyhepmc.GenVertex()
                root.add_particle_out(parent)
                decay.add_particle_in(parent)
                for momentum in pair:
                    decay.add_particle_out(pyhepmc.GenParticle(momentum, 211, 1))
                event.add_vertex(decay)
            file.write(event)


def as_rows(events, path, format):
    """Write JETSCAPE's final-state text or pu14, with six digits as their generators do."""
    with path.open("w") as file:
        for index in range(len(events)):
            particles = events[index : index + 1].particles
            momenta, pdg_id = Momenta.of(particles), ak.flatten(particles.pdg_id).to_numpy()
            (px, py, pz, energy), zero = momenta.cartesian(), np.zeros(len(pdg_id))
            if format == "pu14":
                file.write(f"# event {index}\nweight 1 cross 1 X 0 Y 0\n")
                rows = np.column_stack([px, py, pz, momenta.mass, pdg_id, zero])
                np.savetxt(file, rows, "%g %g %g %g %d %d", footer="end", comments="")
            else:
                file.write(f"#\tEvent\t{index}\tweight\t1\tEPangle\t0\tN_hadrons\t{len(px)}\n")
                rows = np.column_stack([np.arange(len(px)), pdg_id, zero, energy, px, py, pz])
                np.savetxt(file, rows, "%d %d %d %g %g %g %g")


def with_plain_loop(path, format):
    """Read the same columns as `read_events`, with no checks."""
    events = []
    with path.open() as file:
        for line in file:
            words = line.split()
            if words[0] == "#":
                events.append([])
                continue
            if words[0] in ("weight", "end"):
                continue
            if format == "pu14":
                px, py, pz, mass = map(float, words[:4])
                pdg_id, status = int(words[4]), int(words[5])
            else:
                pdg_id, status = int(words[1]), int(words[2])
                energy, px, py, pz = map(float, words[3:])
                mass = math.sqrt(max(energy * energy - px * px - py * py - pz * pz, 0))
            pt = math.hypot(px, py)
            eta = math.asinh(pz / pt) if pt else 0
            events[-1].append((pt, eta, math.atan2(py, px), mass, pdg_id, status))
    return events


def readers(files, work):
    events = next(reader_for(files["medium"][0]).batches())
    write_hepmc(work / "final state", [events] * (1 + 1_000_000 // ak.count(events.particles.pt)))
    for name, count in {"1 event": 1, "5 events": 5, "HepMC2": 400, "HepMC3": 400}.items():
        with_history(events[:count], work / name, "hepmc2" if name == "HepMC2" else "hepmc3")
    inputs = {
        "1 event": "1 event with history",
        "5 events": "5 events with history",
        "HepMC2": "HepMC2 with history",
        "HepMC3": "HepMC3 with history",
        "final state": "HepMC3, final state only, 8 digits",
    }
    with on_cores(1):
        for name, title in inputs.items():
            cost, peer = of_call(read_events, work / name), of_call(with_pyhepmc, work / name)
            size = (work / name).stat().st_size / 1e6
            row("`read_events`", f"{title}, {size:.3g} MB", cost, "pyhepmc", peer.seconds)
        for format, title in {"jetscape": "JETSCAPE's final state", "pu14": "pu14"}.items():
            for count in (40, 400):
                as_rows(events[:count], path := work / format, format)
                cost, peer = of_call(read_events, path), of_call(with_plain_loop, path, format)
                given = f"{title}, {path.stat().st_size / 1e6:.3g} MB"
                row("`read_events`", given, cost, "a Python loop", peer.seconds)
        jewel, path = (
            lzma.decompress((DATA / "jewel_medium.hepmc.xz").read_bytes()),
            work / "jewel.hepmc",
        )
        for size in (1e6, 2e9):
            with path.open("wb") as file:
                file.writelines([jewel] * round(size / len(jewel)))
            given = f"{size / 1e6:,.0f} MB of JEWEL's HepMC2"
            row("`inspect_file`", given, of_call(inspect_file, path))
            row("`inspect`", given, of_command(JETQUENCH, "inspect", path))
        path.unlink()
