"""Print the GPU table of docs/performance.md: the same training on a CPU core and on a CUDA GPU.

python benchmarks/gpu.py SEQUENCES   # One level's folder, such as out/sequences/reco.
"""

import json
import sys
import tempfile
from pathlib import Path

import torch

from jetquench.jobs.training import train

CASES = {
    "`lstm`": {"models": "lstm"},
    "`particles`": {"models": "particles"},
    "`particles`, 192 wide": {"models": "particles", "particles.width": 192},
}


def trained(sequences, settings, device):
    """Return the middle time of the five folds' trainings, and the AUC with its error."""
    with tempfile.TemporaryDirectory() as folder:
        changes = settings | {"training.device": device, "training.networks": 1}
        outcome = train([sequences], Path(folder), overrides=changes, cluster="serial")
        receipts = Path(folder).glob(".jetquench/receipts/TrainNetwork/*")
        seconds = sorted(json.loads(path.read_text())["seconds"] for path in receipts)
    [[metrics]] = (models.values() for models in outcome.metrics.values())
    return seconds[len(seconds) // 2], f"{metrics['auc']:.3f} ± {metrics['auc_error']:.3f}"


print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
print("| Model | One core | GPU | Ratio | AUC, one core | AUC, GPU |\n|---|--:|--:|--:|--:|--:|")
for title, settings in CASES.items():
    (cpu, cpu_auc), (gpu, gpu_auc) = (trained(sys.argv[1], settings, on) for on in ("cpu", "cuda"))
    print(
        f"| {title} | {cpu:.1f} s | {gpu:.1f} s | {cpu / gpu:.1f} | {cpu_auc} | {gpu_auc} |",
        flush=True,
    )
