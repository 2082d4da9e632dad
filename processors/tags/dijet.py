"""The two hardest jets. The leading one is the tag, and both are stored."""

import awkward as ak
import numpy as np

from ...core.arrays import Array, nullable
from ...core.kinematics import AXIS, wrap
from ...core.physics import Cuts, Reconstruction, Selection
from .base import Tag


class DijetTag(Tag):
    name = "dijet"
    jet_columns = ("dijet_", "dijet_second_")

    def measure(
        self,
        found: dict[str, ak.Array],
        particles: ak.Array,
        rho: Array,
        jets: ak.Array,
        settings: Reconstruction,
    ) -> dict[str, ak.Array]:
        hard = jets[AXIS][jets.pt >= settings.jets.min_pt]
        pairs = hard[ak.broadcast_arrays(ak.num(hard) >= 2, hard.pt)[0]]
        leading, second = ak.firsts(pairs), ak.firsts(pairs[:, 1:])
        return {n: leading[n] for n in AXIS} | {f"second_{n}": second[n] for n in AXIS}

    def picks(self, jets: ak.Array) -> ak.Array:
        return ak.local_index(jets, axis=1) < 2

    def cuts(self, rows: ak.Array, selection: Selection, cuts: Cuts) -> dict[str, Array]:
        """A pair passes or fails together."""
        pt, eta = (
            np.abs([self.column(rows, n), self.column(rows, f"second_{n}")]) for n in AXIS[:2]
        )
        in_range = (pt > cuts.jet_min_pt) & (pt < (cuts.jet_max_pt or np.inf))
        central = eta < selection.jet_max_eta
        both = {"both_pt": in_range[0] & in_range[1], "both_eta": central[0] & central[1]}
        return super().cuts(rows, selection, cuts) | both

    def delta_phi(self, jets: ak.Array) -> Array:
        return np.abs(wrap(self.column(jets, "phi") - self.column(jets, "second_phi")))

    def balance(self, jets: ak.Array) -> ak.Array:
        """This is x_J. The calibration can swap two jets that are nearly equal."""
        ratio = self.column(jets, "second_pt") / self.column(jets, "pt")
        return nullable(np.minimum(ratio, 1 / ratio))

    def imbalance(self, balance: Array) -> Array:
        """This is A_J."""
        return (1 - balance) / (1 + balance)
