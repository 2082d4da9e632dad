"""How figures look, and how they are saved."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..core.files import with_folder
from ..core.presentation import Figures


class Look(NamedTuple):
    colour: str
    marker: str


# Okabe and Ito's colours, and Tol's. Each has a marker too, so that none relies on colour.
LOOKS = [
    Look("#D55E00", "o"),
    Look("#0072B2", "s"),
    Look("#009E73", "^"),
    Look("#AA4499", "D"),
    Look("#E69F00", "v"),
    Look("#332288", "P"),
    Look("#777777", "X"),
]
# From the most quenched class to the least.
CLASS_LOOKS = [
    Look("#B2182B", "o"),
    Look("#EF8A62", "s"),
    Look("#999933", "^"),
    Look("#67A9CF", "D"),
    Look("#2166AC", "v"),
]
REFERENCE_FILL, REFERENCE_LINE = "#DDDDDD", "#555555"
PANEL_WIDTH, PANEL_HEIGHT, RATIO_HEIGHT, LINE_HEIGHT = 3.5, 2.9, 1.25, 0.25  # Inches, at 13 points.
# The keys of an experiment's style that are taken, beside its fonts and the sizes of its ticks.
STYLE_ENDINGS = (".direction", "tick.top", "tick.right", ".minor.visible", ".labellocation")


def plain(text: str) -> str:
    """Keep Matplotlib from taking a user's text for math."""
    return text.replace("$", r"\$")


def looks() -> Iterator[Look]:
    return itertools.cycle(LOOKS)


class Heading(NamedTuple):
    """What stands above a figure, so that it can be shown alone."""

    kind: str = ""  # Such as "Simulation".
    lines: Sequence[str] = ()


@dataclass
class FigureWriter:
    """Saves figures into a folder, and lists them for the report."""

    folder: Path
    settings: Figures
    note: str = ""  # At the top right of each.
    heading: Heading = field(default_factory=Heading)  # For figures that give none of their own.
    entries: list[dict[str, str]] = field(default_factory=list)

    @contextmanager
    def figure(
        self,
        name: str,
        title: str,
        caption: str,
        columns: int = 1,
        rows: int = 1,
        ratios: int = 0,
        heading: Heading | None = None,
    ) -> Iterator[Any]:
        """Give the axes, by row and column. Under a single row can stand low rows for `ratios`."""
        heading = heading or self.heading
        with mpl.rc_context(self._style()):
            # Margins are fixed: working them out would take longer than all the drawing.
            left, right, bottom, gap = 0.95, 2.35, 0.62, 0.95
            top = 0.42 + LINE_HEIGHT * len(heading.lines)
            heights = [PANEL_HEIGHT] * rows + [RATIO_HEIGHT] * ratios
            between = 0.1 if ratios else 0.7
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
                sharex="col" if ratios else False,
                height_ratios=heights,
                gridspec_kw=spacing,
            )
            yield axes
            first_line = 1 - 0.27 / height
            figure.text(left / width, first_line, self._label(heading.kind), weight="bold")
            figure.text(1 - 0.15 / width, first_line, plain(self.note), ha="right")
            for index, line in enumerate(heading.lines, 1):
                place = first_line - index * LINE_HEIGHT / height
                figure.text(left / width, place, line, size="small")
            handles = {
                label: handle
                for ax in axes.flat
                for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
            }
            if handles:
                corner = (1 - (right - 0.1) / width, spacing["top"])
                figure.legend(handles.values(), handles, loc="upper left", bbox_to_anchor=corner)
            path = with_folder(self.folder / name)
            figure.savefig(f"{path}.pdf", metadata={"CreationDate": None})
            figure.savefig(f"{path}.png", dpi=self.settings.dpi, pil_kwargs={"compress_level": 3})
        self.entries.append({"name": name, "title": title, "caption": caption})

    def _label(self, kind: str) -> str:
        """The user's own label never hides whether it is data or simulation."""
        label = self.settings.label or ""
        return plain(label if kind.lower() in label.lower() else f"{label}  {kind}".strip())

    def _style(self) -> Any:
        # One small font: cutting it down for each PDF takes much of the time.
        style: dict[str, Any] = {
            "mathtext.fontset": "stix",
            "mathtext.default": "regular",
            "font.family": ["STIXGeneral", "DejaVu Sans"],
            "xtick.direction": "in",
            "ytick.direction": "in",
            "xtick.top": True,
            "ytick.right": True,
            "xaxis.labellocation": "right",
            "yaxis.labellocation": "top",
        }
        if self.settings.style:
            style |= _experiments_style(self.settings.style)
        return style | {
            "font.size": self.settings.font_size,
            "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
            "axes.titlesize": "medium",
            "axes.titley": 1.0,
            "legend.frameon": False,
            "legend.fontsize": "small",
            "legend.handlelength": 1.6,
            "legend.borderaxespad": 0,
            "lines.markersize": 4.5,
            "lines.linewidth": 1.3,
        }


def _experiments_style(name: str) -> dict[str, Any]:
    """mplhep's styles are made for panels of twice the size, so their lengths are halved."""
    import mplhep

    style = {}
    for key, value in getattr(mplhep.style, {"LHCb": "LHCb2"}.get(name, name)).items():
        if key.endswith(("tick.major.size", "tick.minor.size", "axes.linewidth")):
            style[key] = value / 2
        elif key.startswith(("font.", "mathtext.")) or key.endswith(STYLE_ENDINGS):
            style[key] = value
    return style
