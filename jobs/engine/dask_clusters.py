"""Starting Dask, or connecting to it."""

import logging
import signal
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
from .local import local_site


@contextmanager
def started(cluster: Cluster, store: Path) -> Iterator[DaskExecutor]:
    """A batch system's logs go under the folder `store`."""
    with ExitStack() as stack:
        stack.enter_context(configured(cluster.config_folder))
        site = Site()
        if cluster.name == "local":
            site = stack.enter_context(local_site(cluster.workers))
        elif cluster.name in BATCH_SYSTEMS:
            # Importing dask-jobqueue makes Ctrl-C exit with status 0, as if all were done.
            on_interrupt = signal.getsignal(signal.SIGINT)
            from .batch import batch_site

            signal.signal(signal.SIGINT, on_interrupt)
            site = stack.enter_context(batch_site(cluster.name, cluster.workers, store))
        target: Any = cluster.name if site.cluster is None else site.cluster
        try:
            client = stack.enter_context(distributed.Client(target, set_as_default=False))
        except (OSError, TypeError, ValueError) as error:
            raise JetquenchError(f"{cluster.name}: cannot reach this scheduler ({error})") from None
        yield DaskExecutor(client, site)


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
