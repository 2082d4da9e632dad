"""Writing simulated events as if they were an experiment's data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.schema import MOCK_LABEL
from ..engine.task import Output, Task
from .detect import Draw
from .source import EventFile

if TYPE_CHECKING:
    import awkward as ak

    from ...core.arrays import Array
    from ...processors.mixing import Pool

BATCH_EVENTS = 200


@dataclass(frozen=True, kw_only=True)
class WriteMockData(Task[dict[str, int]]):
    """Its value is the number of events that each sample gave."""

    files: dict[str, list[tuple[EventFile, float]]]  # By sample: each with its normalisation.
    labels: dict[str, int | None]
    shares: dict[str, list[float]]  # By sample, and then by bin of centrality.
    draw: Draw | None  # It is None for pp data.
    limit: int | None
    seed: int

    def run(self, output: Output) -> dict[str, int]:
        from ...processors.mixing import choose_events
        from ...sim.hiforest_writer import write_hiforest

        pools = {sample: self._pool(sample) for sample in self.shares}
        chosen = choose_events(pools, self.shares, self.limit, self.seed)
        write_hiforest(output.path("mock.root"), self._batches(chosen))
        return {sample: len(identities) for sample, identities in chosen.items()}

    def _pool(self, sample: str) -> "Pool":
        import numpy as np

        from ...core.arrays import numbers
        from ...core.centrality import bin_of
        from ...processors.mixing import Pool

        parts = [
            (
                numbers(events.event_id),
                numbers(events.weight) * normalisation,
                self._centrality(events),
            )
            for file, normalisation in self.files[sample]
            for events in file.batches()
        ]
        event_id, weight, centrality = map(np.concatenate, zip(*parts, strict=True))
        if self.draw and self.draw.centrality:
            return Pool(event_id, weight, bin_of(centrality, self.draw.centrality))
        return Pool(event_id, weight, np.zeros(len(event_id), int))

    def _centrality(self, events: "ak.Array") -> "Array":
        import numpy as np

        from ...core.arrays import numbers
        from ...core.events import centrality_of

        if not self.draw:
            return np.full(len(events), np.nan)
        background, own = self.draw.background(), centrality_of(events)
        return background.centrality_with(background.draw(numbers(events.event_id), own), own)

    def _batches(self, chosen: dict[str, "Array"]) -> Iterator["ak.Array"]:
        import numpy as np

        from ...core.arrays import numbers

        written = 0
        for index, (sample, identities) in enumerate(chosen.items()):
            for events in (batch for file, _ in self.files[sample] for batch in file.batches()):
                events = events[np.isin(numbers(events.event_id), identities)]
                for start in range(0, len(events), BATCH_EVENTS):
                    part = events[start : start + BATCH_EVENTS]
                    yield self._as_data(part, written, index)
                    written += len(part)

    def _as_data(self, events: "ak.Array", first_number: int, sample: int) -> "ak.Array":
        import numpy as np

        from ...core.arrays import mapped, numbers, records, with_columns
        from ...core.events import centrality_of
        from ...core.kinematics import wrap

        candidates, label = events.candidates, self.labels[list(self.shares)[sample]]
        if self.draw:
            background, identity = self.draw.background(), numbers(events.event_id)
            chosen = background.draw(identity, centrality_of(events))
            candidates = background.overlay(candidates, identity, "reco", chosen)
            candidates = with_columns(candidates, {"phi": mapped(candidates.phi, wrap)})
        return records(
            {
                "event": first_number + np.arange(len(events)),
                "centrality": self._centrality(events),
                "mock_sample": np.full(len(events), sample, np.int32),
                MOCK_LABEL: np.full(len(events), np.nan if label is None else label, np.float32),
                "candidates": candidates,
            }
        )
