"""Starting Dask, or connecting to it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

import dask
import distributed

from ...core.config_file import parse_yaml, read_yaml
from ...core.errors import JetquenchError
from .dask_executor import DaskExecutor, Site
from .executors import BATCH_SYSTEMS, DASK_CONFIG, Cluster
from .interrupts import uninterrupted
from .local import local_site


@contextmanager
def started(cluster: Cluster, store: Path) -> Iterator[DaskExecutor]:
    """A batch system's logs go under the folder `store`."""
    stack = ExitStack()
    try:
        if cluster.name in BATCH_SYSTEMS:
            # The import adds dask-jobqueue's defaults, so it comes before our settings. It also
            # makes Ctrl-C exit with status 0, which the end of this block undoes.
            with uninterrupted():
                from .batch import batch_site
        stack.enter_context(configured(cluster.config_folder))
        if cluster.name == "local" or cluster.name in BATCH_SYSTEMS:
            with uninterrupted():
                is_local = cluster.name == "local"
                site: Site = stack.enter_context(
                    local_site(cluster.workers) if is_local else batch_site(cluster, store)
                )
                client = stack.enter_context(_client(site.cluster))
        else:
            site, client = Site(), stack.enter_context(_client(cluster.name))
        yield DaskExecutor(client, site)
    finally:
        with uninterrupted():
            stack.close()


def _client(scheduler: Any) -> distributed.Client:
    try:
        return distributed.Client(scheduler, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise JetquenchError(f"{scheduler}: cannot reach this scheduler ({error})") from None


@contextmanager
def configured(folder: Path) -> Iterator[None]:
    """Lay jetquench's defaults over Dask's own settings, and the user's over both."""
    defaults = resources.files(__package__).joinpath(DASK_CONFIG).read_text()
    layers = [dask.config.config, parse_yaml(defaults, DASK_CONFIG)]
    # A site's own Dask files and DASK_ variables still count.
    layers.append(dask.config.collect())
    if (folder / DASK_CONFIG).exists():
        layers.append(read_yaml(folder / DASK_CONFIG))
    # Dask logs each lost worker and failed task with a traceback; the runner reports them itself.
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with dask.config.set(dask.config.merge(*layers)):
            yield
    finally:
        logger.setLevel(level)
