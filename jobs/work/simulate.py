"""Reading an input once, passing a block of it through Delphes, and building the library."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.delphes_layout import flow_with_kinds, visible
from ...core.files import seed_from
from ...core.identity import event_ids
from ...core.lists import Lists
from ...core.physics import Collections, Level, Thermal
from ...core.schema import FINAL, PARTICLE_TYPES
from ...sim.events import Events, in_blocks
from ...sim.inspection import Census, inspect_delphes
from ...sim.parquet import read_row_group, write_parquet
from ...sim.reading import format_with, stream_events
from ...sim.thermal import decay_pi0, without_thermal
from ..tasks import Output

# Delphes draws its numbers in sequence, so blocks are fixed: no setting may change them.
BLOCK_EVENTS, BLOCK_PARTICLES, MERGED_EVENTS = 4000, 1_500_000, 250
MAX_ETA = 6  # Past any calorimeter.


def survey(
    output: Output, path: str, file: object, weight: str | None, collections: Collections
) -> dict[str, Any]:
    """`file` is in the key alone: it changes when the file does."""
    if (kind := format_with(path, weight)) == "delphes":
        return inspect_delphes(path, collections)
    census, sizes = Census(), []

    def blocks() -> Iterator[Events]:
        for block in in_blocks(
            census.count(stream_events(path, weight)), BLOCK_EVENTS, BLOCK_PARTICLES
        ):
            sizes.append(len(block))
            yield block

    write_parquet(output.part("particles"), blocks())
    return {"format": kind, **census.summary(), "blocks": sizes}


def detect(
    output: Output, events: Path, block: int, fingerprint: str, first_row: int, folder: str,
    seed: int, thermal: Thermal | None, min_pt: float, executable: str = "", card: str = "",
    collections: Collections | None = None, background: dict[str, Any] | None = None,
) -> dict[str, float]:  # fmt: skip
    from ...sim import delphes
    from ...sim.delphes_files import Detected, write_delphes

    read = read_row_group(events, block)
    identity = event_ids(fingerprint, first_row, first_row + len(read))
    particles, leftover = read.particles, 0.0
    if thermal and thermal.subtract:
        particles, leftover = without_thermal(particles, thermal.max_distance)
    keep = (
        (particles["status"] == FINAL) & (particles["pt"] > 0) & (abs(particles["eta"]) < MAX_ETA)
    )
    particles = decay_pi0(particles.filter(keep), identity, seed)
    particles = particles.filter(particles["pt"] >= min_pt)

    flows = []
    step = MERGED_EVENTS if background else len(read)
    for start in range(0, len(read) if collections else 0, step):
        seen = particles.slice(slice(start, start + step))
        if background:
            seen = _with_background(seen, identity[start : start + step], background)
        with output.workspace() as workspace:
            assert collections
            block_seed = seed_from(
                seed, fingerprint, first_row + start, background and background["replica"]
            )
            flows.append(delphes.detect(seen, executable, card, collections, block_seed, workspace))
    flow = {
        role: Lists.stack([part[role] for part in flows]) for role in (flows[0] if flows else ())
    }
    detected = Detected(Events(read.number, read.weight, particles), flow, identity)
    write_delphes(output.part("delphes", folder, suffix=".root"), detected)
    return {"events": len(read), "thermal_leftover": leftover}


def _with_background(signal: Lists, identity: np.ndarray, background: dict[str, Any]) -> Lists:
    from ...processors.embedding import Background

    columns = [name for name in PARTICLE_TYPES if name != "status"]
    merged = Background(**background).overlay(signal.only(*columns), identity, "gen")
    return merged.replace(status=np.full(merged.offsets[-1], FINAL))


def library(
    output: Output, files: list[tuple[str, Collections]], levels: list[Level], min_pt: float
) -> None:
    from ...processors.embedding import write_library
    from ...sim.delphes_files import stream_delphes

    def batches() -> Iterator[dict[Level, Lists]]:
        for path, collections in files:
            for batch in stream_delphes(str(path), collections):
                particles = visible(batch.events.particles)
                particles = particles.filter(particles["pt"] >= min_pt)
                yield {
                    level: particles if level == "gen" else flow_with_kinds(batch.flow)
                    for level in levels
                }

    write_library(output.path("background"), batches())
