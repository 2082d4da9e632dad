"""Applying a model to the selected jets, some files to a task, so that all workers share it."""

from dataclasses import dataclass

from ...core.plugins import running
from ..engine.task import INTERNAL, File, Output, Task
from .networks import Networks

FILES_PER_TASK = 10


@dataclass(frozen=True, kw_only=True)
class ApplyNetworks(Task[list[str]]):
    """It writes the jets' columns and what their own fold's networks say, with a row group for each
    of the files. Its value names the inputs that the networks take."""

    files: list[File]
    networks: Networks

    def run(self, output: Output) -> list[str]:
        import pyarrow.parquet as pq

        from ...core.arrays import with_columns
        from ...core.tables import table_writer, to_arrow
        from ...models.data import JetDataset
        from ...models.ensemble import Ensemble
        from ...models.results import raw_results
        from ...models.training import on_one_thread

        given, paths = self.networks, [file.path for file in self.files]
        with on_one_thread():
            ensemble = Ensemble.load(given.paths, given.settings, given.plugin)
            jets = JetDataset.read(paths, ensemble.inputs)
            with running(given.plugin):
                ensemble = ensemble if given.plugin else ensemble.in_double_precision()
                raw = raw_results(ensemble.out_of_sample(jets), given.targets)
        columns = {name: values.double().numpy() for name, values in raw.items()}
        table = to_arrow(with_columns(jets.columns, columns))
        with table_writer(output.path(INTERNAL, "scores"), table.schema, "scores") as writer:
            for path in paths:
                count = pq.read_metadata(path).num_rows
                writer.write_table(table[:count], row_group_size=count)
                table = table[count:]
        return ensemble.inputs


def application_tasks(name: str, files: list[File], networks: Networks) -> list[ApplyNetworks]:
    return [
        ApplyNetworks(
            name=f"{name} from file {first}",
            files=files[first : first + FILES_PER_TASK],
            networks=networks,
        )
        for first in range(0, len(files), FILES_PER_TASK)
    ]
