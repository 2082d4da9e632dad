"""Applying a model to the selected jets, some files to a task, so that all workers share it."""

from dataclasses import dataclass

from ...core.plugins import running
from ..engine.task import TEMPORARY, File, Output, Task
from .networks import Networks

FILES_PER_TASK = 10


@dataclass(frozen=True, kw_only=True)
class ApplyNetworks(Task[list[str]]):
    """It writes the jets' columns, and what their own fold's networks say.

    Its value names the inputs that the networks take.
    """

    files: list[File]
    networks: Networks

    def run(self, output: Output) -> list[str]:
        from ...core.arrays import with_columns
        from ...core.tables import write_table
        from ...models.data import JetDataset
        from ...models.results import raw_results

        with self.networks.loaded() as ensemble:
            jets = JetDataset.read([file.path for file in self.files], ensemble.inputs)
            with running(self.networks.plugin):
                raw = raw_results(ensemble.out_of_sample(jets), self.networks.targets)
        columns = {name: values.double().numpy() for name, values in raw.items()}
        write_table(output.path(TEMPORARY, "scores"), with_columns(jets.columns, columns), "scores")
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
