"""Print the tables of docs/paper.md and docs/physics.md. It takes five minutes on two cores.

    python benchmarks/paper.py DATA WORK

DATA has vacuum/, medium/, background/ and hydjet/. WORK may be that of run.py, whose run is reused.
"""

import itertools
import json
import sys
from dataclasses import replace
from pathlib import Path

import awkward as ak
import numpy as np
from wide_test import row, table

from jetquench.core.arrays import numbers
from jetquench.core.histograms import mean_errors, read_histograms
from jetquench.core.physics import LEVELS
from jetquench.core.tables import read_table
from jetquench.core.weights import mean
from jetquench.jobs import open_run, run
from jetquench.processors import Background

TOP, BOTTOM, FIRST, LAST = slice(0, 2), slice(2, 5), slice(0, 1), slice(4, 5)
# Each is the medium's density in these classes over that of all vacuum jets, in the bin of a value.
RATIOS = {
    "z_g < 0.15, top 40%": ("z_g", 0.12, TOP),
    "R_g 0.28–0.32, top 40%": ("r_g", 0.3, TOP),
    "z_g < 0.15, bottom 60%": ("z_g", 0.12, BOTTOM),
    "R_g < 0.04, bottom 60%": ("r_g", 0.02, BOTTOM),
    "ξ 4.5–5, Q0-20": ("xi", 4.7, FIRST),
    "ξ 4.5–5, Q40-60": ("xi", 4.7, slice(2, 3)),
    "ξ 4.5–5, Q80-100": ("xi", 4.7, LAST),
    "ξ 2–2.5, Q0-20": ("xi", 2.2, FIRST),
    "ξ 2–2.5, Q80-100": ("xi", 2.2, LAST),
    "r < 0.1, Q0-20": ("profile", 0.05, FIRST),
    "r 0.3–0.4, Q0-20": ("profile", 0.35, FIRST),
    "r < 0.1, Q80-100": ("profile", 0.05, LAST),
    "r 0.3–0.4, Q80-100": ("profile", 0.35, LAST),
}
TRACK_BINS = [
    ("profile", 0.15),
    ("profile", 0.55),
    ("profile", 0.95),
    ("xi", 2.2),
    ("xi", 4.7),
    ("xi", 5.7),
]


def configured(folder, data, work, background="background", **settings):
    samples = {
        name: {"label": label, "files": f"{data}/{name}/*"}
        for label, name in enumerate(["vacuum", "medium"])
    }
    reuse = [str(work / name / "out") for name in ("whole", "paper", "flow")]
    given = {"samples": samples, "background": {"files": f"{data}/{background}/*"}, "reuse": reuse}
    (work / folder).mkdir(parents=True, exist_ok=True)
    (config := work / folder / "analysis.yaml").write_text(json.dumps(given | settings))
    return config


def at(curve, value):
    place = np.searchsorted(curve.edges, value) - 1
    return curve.values[place], curve.errors[place]


def print_claims(opened):
    def both(title, measure):
        row(title, *("{:.3f} ± {:.3f}".format(*measure(own)) for own in results))

    def check(name):
        return lambda own: next(f["values"] for f in own.of_model["audit"] if name in f["check"])

    results = [opened.for_figures(level, "lstm", opened.histograms(level)) for level in LEVELS]
    table("What", *LEVELS)
    for name in ("auc", "auc_pt_only", "auc_pt_matched"):
        both(name, lambda own, n=name: (own.of_model[n], own.of_model[f"{n}_error"]))
    both("trees", lambda own: [own.metrics["trees"][own.level][n] for n in ("auc", "auc_error")])
    both("no thermal subtraction", lambda own: check("thermal")(own)["auc"])
    for name, index in itertools.product(("medium", "vacuum"), (0, 4)):
        both(f"x, {name}, class {index}", lambda own, n=name, k=index: check("bias")(own)[n][k])
    both("correlation at fixed pT", lambda own: check("fixed jet pT")(own)["medium"])
    for title, (name, value, classes) in RATIOS.items():
        ratios = [
            own.curve(name, replace(own.medium, classes=classes)).over(own.curve(name, own.vacuum))
            for own in results
        ]
        row(title, *("{:.2f} ± {:.2f}".format(*at(ratio, value)) for ratio in ratios))
    print("\nBackground:", opened.metrics["background"])

    table("Over truth", *(f"{name} {value}" for name, value in TRACK_BINS))
    for own, sample, kind in itertools.product(results, ("vacuum", "medium"), ("", "_corrected")):
        curves = [
            [at(own.curve(name + end, getattr(own, sample)), value)[0] for end in (kind, "_truth")]
            for name, value in TRACK_BINS
        ]
        row(f"{sample}, {own.level}{kind}", *(f"{found / true:.2f}" for found, true in curves))


def print_calibration(output):
    profiles = read_histograms(output / "histograms/response.json")
    table("Response", "Bins of 500 jets or more: lowest", "Highest", "Largest error")
    for name, profile in profiles.items():
        if "/shared/" in name:
            full = profile.counts() >= 500
            values = profile.values()[full]
            row(name, values.min(), values.max(), mean_errors(profile)[full].max())


def print_flow(data, work):
    """Raw less truth pT of the vacuum jets above 80 GeV, with a flat rho and with the flow."""
    table("Background", "Flow", "Level", "Standard deviation", "In plane less out, worst bin")
    for background, flow in itertools.product(("hydjet", "background"), (True, False)):
        config = configured("flow", data, work, background, subtraction={"flow": flow})
        vacuum = {"vacuum": {"label": 0, "files": f"{data}/vacuum/*"}}
        out = run(config, until="reconstruct", overrides={"samples": vacuum}).output
        for level in LEVELS:
            jets = ak.concatenate([read_table(f, "jets") for f in out.glob(f"jets/{level}/*/*")])
            jets = jets[numbers(jets.truth_pt) > 80]
            excess = numbers(jets.pt - jets.truth_pt)
            worst = _plane_effect(jets, excess, out) if background == "hydjet" else ""
            row(background, flow, level, f"{excess.std():.1f}", worst)


def _plane_effect(jets, excess, out):
    """The event plane is fitted to each jet's background alone, as it was overlaid."""
    library, angles = Background(out / "background"), []
    for part in (jets[first : first + 500] for first in range(0, len(jets), 500)):
        nothing = part.particles[["pt", "eta", "phi"]][:, :0]
        particles = library.overlay(nothing, numbers(part.event_id), "gen")
        angles.append(np.angle(numbers(ak.sum(particles.pt * np.exp(2j * particles.phi), axis=1))))
    alignment = np.cos(2 * numbers(jets.phi) - np.concatenate(angles))
    found = []
    for rows in (numbers(jets.centrality) // 10 == index for index in range(5)):
        parts = [excess[rows & (sign * alignment > 0.5)] for sign in (1, -1)]
        (inside, a), (outside, b) = (mean(own, np.ones(len(own))) for own in parts)
        found.append((inside - outside, np.hypot(a, b)))
    return "{:.1f} ± {:.1f}".format(*max(found, key=lambda pair: abs(pair[0])))


if __name__ == "__main__":
    data, work = (Path(argument).absolute() for argument in sys.argv[1:])
    output = run(configured("paper", data, work, audit=["no_thermal"]), until="audit").output
    print_claims(open_run(output))
    print_calibration(output)
    print_flow(data, work)
