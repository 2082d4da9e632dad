"""The tags that a jet can recoil against, by the names that settings, columns and figures use."""

from typing import Literal, NamedTuple

TagName = Literal["photon", "z", "dijet", "none"]
UNQUENCHED_TAGS = ("photon", "z")  # The plasma leaves them alone, so they tell the jet's first pT.


class TagTerms(NamedTuple):
    """The words and the default cuts that go with a tag. Labels are Matplotlib's math text."""

    word: str
    plural: str  # It names the folder that has a row for every event.
    symbol: str
    x_label: str
    imbalance_label: str
    min_pt: float
    learning_max_pt: float | None = None
    classification_jet_min_pt: float = 100.0


TERMS: dict[TagName, TagTerms] = {
    "photon": TagTerms(
        "photon",
        "photons",
        r"\gamma",
        r"$x = p_T^{jet} / p_T^{\gamma}$",
        "Imbalance $1 - x$",
        200.0,
        300.0,
    ),
    "z": TagTerms(
        "Z boson",
        "z_bosons",
        "Z",
        "$x = p_T^{jet} / p_T^{Z}$",
        "Imbalance $1 - x$",
        100.0,
        None,
        60.0,
    ),
    "dijet": TagTerms(
        "leading jet",
        "dijets",
        "dijet",
        "$x_J = p_{T,2} / p_{T,1}$",
        "$A_J = (1 - x_J) / (1 + x_J)$",
        160.0,
        None,
        60.0,
    ),
    "none": TagTerms("", "events", "", "", "", 0.0),
}
