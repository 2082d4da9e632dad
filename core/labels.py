"""How observables and a run's conditions are written, in the math text of figures and HEPData."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from .physics import Cuts, Jets, Selection
from .presentation import Collision, Observable
from .settings import Settings
from .tags import TERMS, TagName


class Label(NamedTuple):
    axis: str
    density: str
    second_axis: str = ""


def labels_of(tag: TagName, own: Mapping[str, Observable]) -> dict[str, Label]:
    built_in = {
        "score": Label("Score", r"$1/N_{jet}\ dN/d(score)$"),
        "z_g": Label("$z_g$", r"$1/N_{jet}\ dN/dz_g$"),
        "r_g": Label("$R_g$", r"$1/N_{jet}\ dN/dR_g$"),
        "groomed_mass": Label("$m_g$ [GeV]", r"$1/N_{jet}\ dN/dm_g$ [1/GeV]"),
        "jet_pt": Label("Jet $p_T$ [GeV]", r"$1/N_{jet}\ dN/dp_T$ [1/GeV]"),
        "x": Label(TERMS[tag].x_label, r"$1/N_{jet}\ dN/dx$"),
        "imbalance": Label(TERMS[tag].imbalance_label, "Density per jet"),
        "xi": Label(r"$\xi = \ln(1/z)$", r"$1/N_{jet}\ dN_{track}/d\xi$"),
        "profile": Label("$r$", "$P(r)$ [GeV]"),
    }
    return built_in | {
        name: Label(
            given.label or name,
            "Density per jet",
            (given.second_label or f"{name}, second value") if given.second_bins else "",
        )
        for name, given in own.items()
    }


@dataclass(frozen=True)
class Conditions:
    """All that a figure or a table must state to stand alone."""

    collision: Collision
    centrality: list[float]
    jets: Jets
    tag: TagName
    selection: Selection

    @classmethod
    def of(cls, settings: Settings, covered_eta: float) -> Self:
        selection = settings.selection.changed(jet_max_eta=settings.jet_max_eta(covered_eta))
        return cls(settings.collision, settings.centrality, settings.jets, settings.tag, selection)

    @property
    def energy(self) -> str:
        energy = self.collision.energy
        return f"{energy / 1000:g} TeV" if energy >= 1000 else f"{energy:g} GeV"

    @property
    def algorithm(self) -> str:
        kind = "charged-particle jets" if self.jets.charged_only else "jets"
        return f"anti-$k_T$ {kind}, $R$ = {self.jets.radius:g}"

    def cuts(self, jet_set: str) -> str:
        """Describe the cuts of `learning`, `classification` or `wide`."""
        cuts: Cuts = self.selection.sets[jet_set]
        parts = [
            _span("p_T^{jet}", cuts.jet_min_pt, cuts.jet_max_pt),
            rf"$|\eta^{{jet}}|$ < {self.selection.jet_max_eta:g}",
        ]
        if self.tag != "none":
            symbol = "lead" if self.tag == "dijet" else TERMS[self.tag].symbol
            parts.insert(0, _span(f"p_T^{{{symbol}}}", cuts.tag_min_pt, cuts.tag_max_pt))
            parts.append(rf"$\Delta\phi$ > {self.selection.min_delta_phi:.2f}")
        return ", ".join(parts)


def percent_range(ends: Sequence[float]) -> str:
    return f"{ends[0]:g}–{ends[-1]:g}%"


def _span(symbol: str, low: float, high: float | None) -> str:
    return f"{low:g} < ${symbol}$ < {high:g} GeV" if high else f"${symbol}$ > {low:g} GeV"
