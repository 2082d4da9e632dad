"""Print the closure tests of docs/measurement.md, by pseudo-experiments.

    python benchmarks/closure.py WORK   # After wide_test.py.

Every pseudo-experiment splits the events anew into mock data and templates, or a response.
"""

import itertools
import json
import sys
from pathlib import Path

import awkward as ak
import numpy as np
from wide_test import CENTRALITY, MEDIA, row, scores_of, table

from jetquench.core.arrays import numbers, repeated, with_columns
from jetquench.core.config_file import read_yaml
from jetquench.core.identity import uniform
from jetquench.core.roles import Roles
from jetquench.core.schema import NOMINAL
from jetquench.core.spectra import texts
from jetquench.core.tables import read_table, stacked
from jetquench.inference.fractions import Scores, fit_fraction, lower_bound
from jetquench.inference.measured_distributions import TRUTH, Unfolder
from jetquench.inference.samples import Samples
from jetquench.jobs import open_run, run
from jetquench.jobs.mocking import make_mock_data
from jetquench.processors.observation import ObservableProcessor

EXPERIMENTS, EVENTS, UNFOLDINGS = 200, 1000, 20
OBSERVABLES = ["z_g", "r_g", "x", "profile", "xi"]
WELL_FILLED = 0.05  # A bin that holds this share of the jets, or of their tracks' sum.


def of_sample(scores, name, centrality=(0, 100)):
    own = scores[(texts(scores, "sample") == name) & scores.classification]
    own = Scores.of(own[(own.centrality >= centrality[0]) & (own.centrality < centrality[1])])
    return own._replace(weight=np.ones(len(own.pt)))


def joined(*parts):
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def drawn(rng, jets, count):
    """Return so many of the jets, and the rest."""
    order = rng.permutation(len(jets.pt))
    return jets.where(order[:count]), jets.where(order[count:])


def print_fractions(work):
    """No network has seen these events. Of 1,000 of them, the selection keeps about half."""
    scores, rng = scores_of(work / "out"), np.random.default_rng(0)
    steps = open_run(work / "out").metrics["cutflow"]["reco"]["window_medium"]
    jets = round(EVENTS * steps["classification"]["count"] / steps["events"]["count"])
    print(f"\n{EVENTS} events give {jets} jets")
    table("Centrality", "Truth", "Bias", "Error", "Pull width", "Mean bound", "Bound too high")
    for ends, truth in itertools.product(itertools.pairwise(CENTRALITY), (0, 0.3, 0.7, 1)):
        pools = [of_sample(scores, f"window_{name}", ends) for name in ("vacuum", "medium")]
        fits, bounds = [], []
        for _ in range(EXPERIMENTS):
            counts = [jets - round(truth * jets), round(truth * jets)]
            data, templates = zip(*map(drawn, [rng, rng], pools, counts), strict=True)
            fits.append(fit_fraction(joined(*data), *templates))
            bounds.append(lower_bound(joined(*data), templates[0]))
        value, error, _ = np.transpose(fits)
        pulls, too_high = (value - truth) / error, np.mean(np.array(bounds) > truth)
        where = "{}-{}%".format(*ends)
        row(
            where, truth, value.mean() - truth, error.mean(), pulls.std(), np.mean(bounds), too_high
        )


def print_unseen_generators(work):
    """The network and the templates know only the other generators. All centralities count."""
    table("Medium", "Truth", "Templates", "Fitted", "Error", "Model error", "Lower bound")
    for (name, generator), truth in itertools.product(MEDIA.items(), (0.3, 0.7)):
        scores, rng = scores_of(work / f"without_{generator}"), np.random.default_rng(0)
        vacuum, reference = drawn(
            rng, of_sample(scores, f"{generator}_vacuum"), round(2000 * (1 - truth))
        )
        data = joined(vacuum, drawn(rng, of_sample(scores, name), round(2000 * truth))[0])
        others = {other: own for other, own in MEDIA.items() if own != generator}
        central, *rest = (
            fit_fraction(data, of_sample(scores, f"{own}_vacuum"), of_sample(scores, other))
            for other, own in others.items()
        )
        spread = max(abs(fit.value - central.value) for fit in rest)
        row(name, truth, next(iter(others)), *central[:2], spread, lower_bound(data, reference))


def print_whole_chain(work):
    """The run's own fit, of the unweighted events with the weighted, wide templates."""
    changes = {"output": str(work / "above_200"), "reuse": [str(work / "out")]}
    if not (work / "above_200/metrics.json").exists():
        changes["selection.classification.tag_min_pt"] = 200
        run(work / "analysis.yaml", until="audit", overrides=changes)
    table("Sample", "Centrality", "Fraction", "Error", "Model error", "Lower bound")
    for name in ("window_vacuum", "window_medium"):
        for entry in open_run(work / "above_200").fractions(name):
            numbers_found = (entry[key] for key in ("value", "error", "model_error", "lower_bound"))
            row(name, entry["centrality"], *numbers_found)


def measured_run(work):
    """Analyse the paper's samples with mock data beside them, which makes the truth jets too."""
    wide, config = read_yaml(work / "analysis.yaml"), work / "window.yaml"
    samples = {
        name: {"label": label, "files": wide["samples"][f"window_{name}"]["files"]}
        for label, name in enumerate(("vacuum", "medium"))
    }
    shared = {name: wide[name] for name in ("background", "levels", "centrality")}
    config.write_text(json.dumps(shared | {"samples": samples, "output": "window"}))
    mocks = {"pbpb": ["medium=0.8,0.5,0.2", "vacuum=0.2,0.5,0.8"], "pp": ["vacuum=1"]}
    for name, shares in mocks.items():
        if not (path := work / f"window_{name}.root").exists():
            make_mock_data(config, path, shares, pp=name == "pp", events=3000)
    data = {
        "samples.pbpb": {"data": "AA", "files": "window_pbpb.root", "reference": "pp"},
        "samples.pp": {"data": "pp", "files": "window_pp.root"},
    }
    if not (work / "window/report.html").exists():
        run(config, overrides=data)
    return open_run(work / "window")


def binned(opened, folder, is_truth):
    bins, names = opened.settings.all_bins, dict.fromkeys(opened.samples, 3.0)
    processor = ObservableProcessor(names, bins, tracker_eta=None if is_truth else 2.5)
    parts = []
    for file in sorted((opened.folder / folder).iterdir()):
        first = read_table(file, "sequences", ["sample"])[0]
        if first["sample"] in ("medium", "vacuum"):
            parts.append(processor.binned(read_table(file, "sequences"), OBSERVABLES, is_truth))
    return stacked(parts)


def print_unfolding(work):
    """The mock data is half of the paper's JEWEL events, mixed to be 60% medium."""
    opened = measured_run(work)
    seconds = opened.provenance["timings"]
    print(f"\n`measure` took {seconds['measure']:.0f} of {sum(seconds.values()):.0f} s: {seconds}")
    reco, truth = (
        binned(opened, "sequences/reco", False),
        binned(opened, "truth/sequences/gen", True),
    )
    edges = {name: [opened.settings.all_bins[name].all_edges] for name in OBSERVABLES}
    roles = Roles([("medium", ["vacuum"])], {}, [], {}, "", {})
    table("Spectrum", "Observable", "Bins", "Worst bias", "Mean error", "Pull rms")
    for power in (0, -2):
        found = {name: [] for name in OBSERVABLES}
        for seed in range(UNFOLDINGS):
            halves = [_split(jets, truth, seed, power) for jets in (reco, truth)]
            (data, simulation), (true, simulated_truth) = halves
            samples = Samples(
                {NOMINAL: stacked([data, simulation]), TRUTH: simulated_truth}, roles, []
            )
            # The response's mixture is off by as much as a fitted fraction's error.
            fitted = {"value": 0.6 + 0.05 * (-1) ** seed}
            results = Unfolder(samples, [100, 130, 170, 250, np.inf], edges).sample(
                "data", [fitted]
            )
            for name, [entry] in results.items():
                found[name].append(
                    [entry["values"], entry["errors"], _true(true, name, *edges[name])]
                )
        for name, experiments in found.items():
            value, error, expected = np.array(experiments, float).transpose(1, 0, 2)
            mean = expected.mean(axis=0)
            filled = mean > WELL_FILLED * mean.sum()
            filled |= name == "profile" and np.mean(error, axis=0) < 0.1 * mean
            bias = (value.mean(axis=0) / mean - 1)[filled]
            pulls = np.sqrt(np.nanmean(((value - expected) / error) ** 2))
            spectrum = f"times pT^{power}" if power else "as simulated"
            row(
                spectrum,
                name,
                filled.sum(),
                max(bias, key=abs),
                (error / mean)[:, filled].mean(),
                pulls,
            )


def _split(jets, truth, seed, power):
    """Return the mock data's half, weighted by its truth jets' pT, and the other half."""
    is_data = uniform(numbers(jets.event_id), seed, "closure") < 0.5
    data, order = jets[is_data], np.argsort(numbers(truth.event_id))
    place = order[
        np.searchsorted(numbers(truth.event_id), numbers(data.event_id), sorter=order) % len(order)
    ]
    pt = np.where(
        truth.event_id[place] == data.event_id, numbers(truth.pt)[place], numbers(data.pt)
    )
    weight = (pt / 100) ** power * np.where(texts(data, "sample") == "medium", 1.7, 1)
    return with_columns(data, {"weight": weight, "sample": repeated("data", len(data))}), jets[
        ~is_data
    ]


def _true(jets, name, edges):
    jets = jets[jets.classification]
    weight, values = numbers(jets.weight), ak.to_numpy(jets[f"in_{name}"])
    sums = weight @ values if values.ndim == 2 else np.bincount(values, weight, len(edges))[:-1]
    return sums / weight.sum() / np.diff(edges)


if __name__ == "__main__":
    for part in (print_fractions, print_unseen_generators, print_whole_chain, print_unfolding):
        part(Path(sys.argv[1]).absolute())
