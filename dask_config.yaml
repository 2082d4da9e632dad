# Where jetquench's tasks run. These are its defaults; a dask_config.yaml beside analysis.yaml goes
# on top of them, and needs only the keys that differ. `distributed` and `jobqueue` are Dask's own.

jetquench:
  workers: null              # Local: one for each core. `--workers` overrides both.
  max-batch-workers: 50      # Batch: the most at a time. Their number follows the work.
  start-timeout: 20 minutes  # The run ends if there is work and no worker for this long.
  queue-interval: 30 seconds # Batch: how often to ask after jobs that have not started.

distributed:
  scheduler:
    allowed-failures: 5      # Workers that one task may lose before the run ends.
  worker:
    profile: {enabled: false}
    # Workers hold no results, so there is nothing to spill. A pause would never end, so
    # jetquench's own workers never pause, whatever is set here.
    memory: {target: false, spill: false, pause: false}
  nanny:
    pre-spawn-environ:
      # Reuse large arrays' memory, which is faster than getting it from the system each time.
      MALLOC_TRIM_THRESHOLD_: 268435456
      MALLOC_MMAP_THRESHOLD_: 33554432

# Each worker has one core, so a job runs `cores` workers.
jobqueue:
  htcondor:
    cores: 1
    memory: 2 GB
    disk: 4 GB
    death-timeout: 120       # Seconds that a new worker looks for its scheduler.
    # log-directory: ~/private/jetquench   # Needed at CERN if the output is on EOS.
    # job-script-prologue: ["source /cvmfs/my-site/setup.sh"]
    # job-extra-directives:
    #   "+JobFlavour": '"workday"'
    #   MY.SingularityImage: '"/cvmfs/unpacked.cern.ch/my/image"'
    # scheduler-options: {port: 8786}
  slurm:
    cores: 1
    memory: 2 GB
    walltime: "08:00:00"
    death-timeout: 120
    # queue: short
    # account: my-project
    # interface: ib0
    # job-script-prologue: ["module load my-environment"]
    # python: apptainer exec my-image.sif python
