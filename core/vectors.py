"""Taking the particles that a user gives, in whichever coordinates they come."""

import awkward as ak
import numpy as np

from .errors import InputError
from .kinematics import BEAM_ETA, MOMENTUM

# The vector package's names for each part of a four-vector, and the other names that it takes.
TRANSVERSE = {
    ("pt", "phi"): ("rho", "phi"),
    ("rho", "phi"): ("rho", "phi"),
    ("px", "py"): ("x", "y"),
    ("x", "y"): ("x", "y"),
}
LONGITUDINAL = {"eta": "eta", "theta": "theta", "pz": "z", "z": "z"}
TEMPORAL = dict.fromkeys(["mass", "M", "m", "tau"], "tau")
TEMPORAL |= dict.fromkeys(["E", "e", "energy", "t"], "t")
# These restate the momentum, here or in Delphes, and would be stale once it is changed.
RESTATED = {"px", "py", "pz", "E", "energy"}
RESTATED |= {"PT", "ET", "Eta", "Phi", "Mass", "P", "Px", "Py", "Pz", "Rapidity"}
UNREADABLE = {"fBits"}  # ROOT's own flags, which uproot cannot read from a Delphes file.


def particles_by_event(particles: ak.Array) -> ak.Array:
    """Check that there is a list of particles for each event, and bring them to polar form.

    A missing event is taken as empty, and a missing particle is left out.
    """
    particles = ak.Array(particles)
    if particles.ndim != 2 or not particles.fields:
        raise InputError(f"expected a list of particles for each event, got {particles.type}")
    return in_polar_form(particles)


def in_polar_form(particles: ak.Array) -> ak.Array:
    """Return plain records with pt, eta, phi and mass, followed by the particles' other fields."""
    coordinates, depth = _coordinates(particles.fields), particles.ndim
    kind = str(particles[next(iter(coordinates))].type)
    if may_be_missing := "?" in kind or "option" in kind:
        particles = ak.drop_none(particles, axis=depth - 1)
    if tuple(coordinates) == ("pt", "phi", "eta", "mass"):
        momentum = {name: particles[name] for name in MOMENTUM}
    else:
        momentum = _converted({ours: particles[given] for given, ours in coordinates.items()})
    left_out = {*coordinates, *MOMENTUM, *RESTATED, *UNREADABLE}
    others = {name: particles[name] for name in particles.fields if name not in left_out}
    columns = momentum | others
    if may_be_missing:
        columns = {name: ak.fill_none(c, [], axis=depth - 2) for name, c in columns.items()}
    return ak.Array(ak.zip(columns, depth_limit=depth).layout)  # It leaves any behaviour behind.


def _coordinates(fields: list[str]) -> dict[str, str]:
    """Choose the fields that give the momentum, each with its name in the vector package."""
    transverse = next((pair for pair in TRANSVERSE if set(pair) <= set(fields)), None)
    longitudinal = next((name for name in LONGITUDINAL if name in fields), None)
    if not (transverse and longitudinal):
        raise InputError(
            "the particles need the fields pt, eta, phi and mass, or px, py, pz and E; "
            f"they have {', '.join(fields) or 'none'}"
        )
    chosen = dict(zip(transverse, TRANSVERSE[transverse], strict=True))
    chosen[longitudinal] = LONGITUDINAL[longitudinal]
    if temporal := next((name for name in TEMPORAL if name in fields), None):
        chosen[temporal] = TEMPORAL[temporal]
    return chosen


def _converted(coordinates: dict[str, ak.Array]) -> dict[str, ak.Array]:
    import vector  # It is slow to import, and polar input does not need it.

    precise = {name: ak.values_astype(column, np.float64) for name, column in coordinates.items()}
    vectors = vector.zip({name: ak.Array(column.layout) for name, column in precise.items()})
    with np.errstate(all="ignore"):
        pt = vectors.rho
        eta = ak.where(pt == 0, np.copysign(BEAM_ETA, vectors.z), vectors.eta)
        # Rounding can leave a massless particle slightly spacelike. Three-vectors are massless.
        mass = np.maximum(vectors.tau, 0) if len(coordinates) == 4 else ak.zeros_like(pt)
    return {"pt": pt, "eta": eta, "phi": vectors.phi, "mass": mass}
