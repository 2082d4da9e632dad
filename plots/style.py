"""How figures look, and how they are saved."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..core.files import with_folder
from ..core.settings import Figures

# Okabe and Ito's colours, and Tol's. Each has a marker too, so that none relies on colour.
LOOKS = {
    "Vacuum": ("#000000", "o"),
    "Medium": ("#CC79A7", "s"),
    "Medium, top 40%": ("#882255", "^"),
    "Medium, bottom 60%": ("#44AA99", "v"),
    "Q0-20": ("#D55E00", "^"),
    "Q20-40": ("#E69F00", "D"),
    "Q40-60": ("#009E73", "P"),
    "Q60-80": ("#56B4E9", "X"),
    "Q80-100": ("#0072B2", "v"),
}
OTHER_LOOKS = [
    ("#332288", "<"),
    ("#999933", ">"),
    ("#AA4499", "p"),
    ("#117733", "h"),
    ("#777777", "*"),
]
PANEL_WIDTH, PANEL_HEIGHT, RATIO_HEIGHT = 3.5, 2.9, 1.1  # Inches, at 13 points.


def plain(text: str) -> str:
    """Keep Matplotlib from taking a user's text for math."""
    return text.replace("$", r"\$")


def looks(names: Sequence[str]) -> list[tuple[str, str]]:
    """Choose a colour and a marker for each curve."""
    others = itertools.cycle(OTHER_LOOKS)
    return [LOOKS.get(name) or next(others) for name in names]


@dataclass
class FigureWriter:
    """Saves figures into a folder, and lists them for the report."""

    folder: Path
    settings: Figures
    note: str = ""  # At the top right of each.
    entries: list[dict[str, str]] = field(default_factory=list)

    @contextmanager
    def figure(
        self,
        name: str,
        title: str,
        caption: str,
        columns: int = 1,
        rows: int = 1,
        ratio: bool = False,
        remark: str = "",
    ) -> Iterator[Any]:
        """Give the axes, by row and column. With `ratio`, a second, low row joins the first."""
        with mpl.rc_context(self._style()):
            # Margins are fixed: working them out would take longer than all the drawing.
            left, right, bottom, top, gap = 0.85, 1.95, 0.6, 0.35 + 0.2 * bool(remark), 0.85
            heights = [PANEL_HEIGHT, RATIO_HEIGHT] if ratio else [PANEL_HEIGHT] * rows
            between = 0.08 if ratio else 0.65
            width = left + columns * PANEL_WIDTH + (columns - 1) * gap + right
            height = bottom + sum(heights) + (len(heights) - 1) * between + top
            scale = self.settings.font_size / 13
            figure = Figure((width * scale, height * scale))
            FigureCanvasAgg(figure)
            spacing = {
                "left": left / width,
                "right": 1 - right / width,
                "bottom": bottom / height,
                "top": 1 - top / height,
                "wspace": gap / PANEL_WIDTH,
                "hspace": between * len(heights) / sum(heights),
            }
            axes = figure.subplots(
                len(heights),
                columns,
                squeeze=False,
                sharex="col" if ratio else False,
                height_ratios=heights,
                gridspec_kw=spacing,
            )
            yield axes
            line = 1 - 0.25 / height
            figure.text(left / width, line, plain(self.settings.label))
            figure.text(1 - right / width, line, plain(self.note), ha="right")
            figure.text(left / width, line - 0.2 / height, remark, size="small")
            handles = {
                h.get_label(): h for ax in axes.flat for h in ax.get_legend_handles_labels()[0]
            }
            if handles:
                corner = (1 - (right - 0.1) / width, spacing["top"])
                figure.legend(handles.values(), handles, loc="upper left", bbox_to_anchor=corner)
            path = with_folder(self.folder / name)
            figure.savefig(f"{path}.pdf", metadata={"CreationDate": None})
            figure.savefig(f"{path}.png", dpi=self.settings.dpi, pil_kwargs={"compress_level": 3})
        self.entries.append({"name": name, "title": title, "caption": caption})

    def _style(self) -> Any:
        return {
            "font.size": self.settings.font_size,
            "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
            # One small font: cutting it down for each PDF takes much of the time.
            "font.family": ["STIXGeneral", "DejaVu Sans"],
            "mathtext.fontset": "stix",
            "mathtext.default": "regular",
            "xtick.direction": "in",
            "ytick.direction": "in",
            "xtick.top": True,
            "ytick.right": True,
            "xaxis.labellocation": "right",
            "yaxis.labellocation": "top",
            "axes.titlesize": "medium",
            "axes.titley": 1.0,
            "legend.frameon": False,
            "legend.fontsize": "small",
            "legend.handlelength": 1.2,
            "legend.borderaxespad": 0,
            "lines.markersize": 3.5,
            "lines.linewidth": 1.1,
        }
