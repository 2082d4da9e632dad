"""`jetquench mock`: an analysis's samples, mixed and embedded, as an experiment's ntuple."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..core.config_file import Overrides
from ..core.errors import InputError
from ..core.files import atomic
from ..core.settings import Settings
from .engine.executors import Cluster
from .output_folder import working_in
from .pipeline import load, reused_stores
from .stages.analysis import Analysis
from .stages.mock import WriteMockData
from .stages.simulate import background_library, draw, simulate

MOCK_REPLICA = -1  # No run draws this one, so mock data has backgrounds of its own.


def make_mock_data(
    config: Path,
    output: Path,
    shares: Sequence[str],
    *,
    pp: bool = False,
    events: int | None = None,
    overrides: Overrides = (),
    cluster: str = "local",
    workers: int | None = None,
) -> dict[str, int]:
    """Return how many events each sample gave. Each of `shares` is as in `medium=0.8,0.5`."""
    settings, base, folder = load(config, overrides)
    if output.exists():
        raise InputError(f"{output}: exists already")
    if not (pp or settings.has_background):
        raise InputError(f"{config}: names no background, which AA data needs")
    parsed = _parsed(shares, settings, 1 if pp else max(len(settings.centrality) - 1, 1))
    embedding = "none" if pp else "after_detector"
    samples = {name: settings.samples[name].changed(embedding=embedding) for name in parsed}
    settings = settings.changed(samples=samples, levels=["reco"])
    # The simulation is kept in the analysis's store, where a run will find it, but is not shown.
    with working_in(folder, "run", Cluster(cluster, workers, base)) as runner:
        runner.store.others = reused_stores(settings, base)
        analysis = Analysis(settings, base, runner)
        library = None if pp else analysis.result(background_library)
        detected = analysis.result(simulate)
        runner.remove_temporary_files()
        task = WriteMockData(
            name=str(output),
            files={
                name: [
                    (f.events, f.source.normalisation) for f in detected if f.source.sample == name
                ]
                for name in parsed
            },
            labels={name: sample.label for name, sample in samples.items()},
            shares=parsed,
            draw=draw(analysis, library, MOCK_REPLICA) if library else None,
            limit=events,
            seed=settings.seed,
        )
        [result] = analysis.do("mock data", [task])
        with atomic(output) as temporary:
            shutil.copyfile(result.file().path, temporary)
    return result.value


def _parsed(options: Sequence[str], settings: Settings, bins: int) -> dict[str, list[float]]:
    shares = {}
    for option in options:
        name, _, text = option.rpartition("=")
        if name not in settings.samples:
            raise InputError(
                f"--share {option}: expected SAMPLE=SHARE, with one of"
                f" {', '.join(settings.samples)}"
            )
        try:
            values = [float(word) for word in text.split(",")]
        except ValueError:
            values = []
        if len(values) not in (1, bins) or not all(0 <= value <= 1 for value in values):
            raise InputError(
                f"--share {option}: expected a share from 0 to 1, or one for each of {bins} bins"
            )
        shares[name] = values * (bins // len(values))
    if not shares or not all(
        math.isclose(sum(own), 1, abs_tol=1e-3) for own in zip(*shares.values(), strict=True)
    ):
        raise InputError("--share: the shares must add up to 1 in each bin of centrality")
    return shares
