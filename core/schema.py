"""Particle codes, limits, and the version of each stored format."""

from .errors import InputError

FINAL, THERMAL = 1, 3  # A particle's status.
HOLE = -1  # JETSCAPE's status for what JEWEL calls a thermal momentum.
CHARGED, PHOTON, NEUTRAL_HADRON = 0, 1, 2  # Its kind: all that a model may know of its type.
STEP = ("z", "delta_r", "kt", "mass")  # A splitting's features.
PARTICLE_TYPES = {
    "pt": "float32",
    "eta": "float32",
    "phi": "float32",
    "mass": "float32",
    "pdg_id": "int32",
    "status": "int8",
}
CANDIDATE_TYPES = {
    "pt": "float32",
    "eta": "float32",
    "phi": "float32",
    "kind": "int8",
    "pdg_id": "int32",  # As the detector identifies it, and 0 where the file does not say.
}
PASSES = "passes_"  # A column that starts so says whether the event passes a cut of its sample.
VACUUM, MEDIUM = 0, 1
CLASSES = 5  # Of quenching, equally full in the medium sample.
CLASS_NAMES = [f"Q{100 * k // CLASSES}-{100 * (k + 1) // CLASSES}" for k in range(CLASSES)]
NOMINAL = "nominal"
MOCK_LABEL = "mock_label"  # In mock data, the label of the sample that each event came from.
# A jet's `excess` has a number for each ring, and in it for charged and then neutral particles in
# each range of pT. These are the rings' outer radii, and the ranges' upper ends in GeV.
EXCESS_RINGS = (0.15, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3)
EXCESS_PT_EDGES = (1.2, 2.0, 4.0, 10.0)
EXCESS_SIZE = len(EXCESS_RINGS) * 2 * len(EXCESS_PT_EDGES)
PLAIN_OBSERVABLES = {
    "pt": "pT",
    "mass": "mass",
    "jet_girth": "girth",
    "jet_ptd": "pTD",
    "jet_multiplicity": "multiplicity",
    "jet_leading_share": "leading share",
}

BLOCK_SUFFIXES = (".parquet", ".safetensors")  # Of training jets: their columns, and their inputs.

MAX_PARTICLES = 200_000  # In one event. Central PbPb has about 35,000 in all.
MAX_PT = 1e5  # GeV
# Quenched JEWEL events reach a rho of about 3 GeV; central PbPb has 170.
MAX_SIGNAL_RHO = 10.0

VERSIONS = {
    "events": 1,
    "delphes": 1,
    "library": 2,
    "jets": 1,
    "calibration": 2,
    "sequences": 2,
    "model": 2,
    "scores": 2,
    "histograms": 2,
    "metrics": 1,
    "unfolded": 1,
    "provenance": 2,
    "receipt": 2,
    "manifest": 1,
}


def check_version(kind: str, version: int, path: object) -> None:
    if version > VERSIONS[kind]:
        raise InputError(
            f"{path}: written by a newer jetquench ({kind} format {version}; "
            f"this one reads up to {VERSIONS[kind]})"
        )
