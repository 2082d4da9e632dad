"""`jetquench compare`, and the scan of one setting that ends in it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.config_file import Overrides, differences, flattened, overridden
from ..core.errors import InputError
from ..core.files import file_digest, path_name
from .engine.executors import Cluster
from .engine.task import Output, Task
from .output_folder import show_results, working_in
from .pipeline import Outcome, load, run

PAGE = "comparison.html"
CHANGE_NO_RESULT = ("output", "reuse", "chunk_size")


@dataclass(frozen=True, kw_only=True)
class Compare(Task[list[str]]):
    """Its value has a line on each model."""

    is_quick = True
    folders: dict[str, Path] = field(compare=False)  # By the title of each run.
    results: dict[str, str]  # The digest of each one's provenance, which stands for them all.
    level: str | None

    def run(self, output: Output) -> list[str]:
        from ..plots import comparison, pages
        from ..plots.style import FigureWriter
        from .run_results import open_run

        runs = {title: open_run(folder) for title, folder in self.folders.items()}
        # "gen" sorts first, so reco is taken only if all runs have it.
        level = self.level or min(own.choose(None, None)[0] for own in runs.values())
        first_models = {
            title: own.for_figures(level, own.settings.models[0], own.histograms(level))
            for title, own in runs.items()
        }
        models = {
            ", ".join([title] * (len(runs) > 1) + [model]): own.for_figures(level, model)
            for title, own in runs.items()
            for model in own.settings.models
        }
        figures = FigureWriter(
            output.folder / "figures", next(iter(runs.values())).settings.figures, level
        )
        comparison.roc_curves(figures, models)
        comparison.fractions(figures, models)
        comparison.modifications(figures, first_models)
        comparison.unfolded(figures, first_models)
        page = pages.render(
            "comparison.html",
            level=level,
            runs=list(runs),
            differences=_differing([own.provenance["settings"] for own in runs.values()]),
            models={name: results.of_model for name, results in models.items()},
            figures=[
                entry
                | {"section": "all", "model": "", "png": figures.folder / f"{entry['name']}.png"}
                for entry in figures.entries
            ],
        )
        output.path(PAGE).write_text(page, "utf-8", "replace")
        return [
            "{}: AUC {auc:.3f} ± {auc_error:.3f}, pT-matched {auc_pt_matched:.3f}".format(
                name, **own.of_model
            )
            for name, own in models.items()
        ]


def compare(
    runs: Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str] = "comparison",
    *,
    level: str | None = None,
) -> tuple[Path, list[str]]:
    """Put finished runs, and all their models, side by side, as `jetquench compare` does.

    Args:
        runs: Their output folders. One is enough to compare its models.
        output: The folder for the page and its figures.
        level: `gen` or `reco`. By default it is `reco`, if all runs have that.

    Returns:
        The path of the page, and a line on each model.
    """
    folders = list(dict.fromkeys(Path(own).resolve() for own in runs))
    for folder in folders:
        if not ((folder / "provenance.json").is_file() and (folder / "metrics.json").is_file()):
            raise InputError(f"{folder}: not the output folder of a finished run")
    above = os.path.commonpath([folder.parent for folder in folders])
    titled = {os.path.relpath(folder, above): folder for folder in folders}
    digests = {title: file_digest(folder / "provenance.json") for title, folder in titled.items()}
    with working_in(
        Path(output).absolute(), "compare", Cluster("serial", None, Path.cwd())
    ) as runner:
        runner.stage = "compare"
        task = Compare(name=PAGE, folders=titled, results=digests, level=level)
        [result] = runner.do("compare", [task])
        show_results(runner, [runner.stage], inputs=())
    return Path(output, PAGE), result.value


def scan(config: Path, scanned: str, overrides: Overrides = (), **options: Any) -> list[Outcome]:
    """Run once for each value in `KEY=A,B,C`. Each run takes from the others what they share."""
    key, _, listed = scanned.partition("=")
    if len(values := list(dict.fromkeys(map(str.strip, listed.split(","))))) < 2 or not all(values):
        raise InputError(
            f"--scan {scanned}: expected two or more values, as in jets.radius=0.2,0.4"
        )
    settings, _, output = load(config, overrides)
    folders = [output / "scan" / path_name(f"{key}={value}") for value in values]
    changes = []
    for value, folder in zip(values, folders, strict=True):
        others = [str(own) for own in [output, *folders] if own != folder]
        own = overridden(overridden({}, overrides), [f"{key}={value}"])
        changes.append(
            dict(flattened(own)) | {"output": str(folder), "reuse": [*settings.reuse, *others]}
        )
        load(config, changes[-1])  # A wrong value is refused before any work is done.
    return [run(config, overrides=own, **options) for own in changes]


def _differing(settings: list[dict[str, Any]]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for other in settings[1:] for key in differences(settings[0], other))
    values = [dict(flattened(own)) for own in settings]
    return {
        key: [
            own.get(key, "given" if any(n.startswith(f"{key}.") for n in own) else "none")
            for own in values
        ]
        for key in keys
        if key not in CHANGE_NO_RESULT
    }
