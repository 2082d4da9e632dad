"""A program that behaves as JEWEL 2.2.0 and 2.4.0 were seen to, and replays their output.

`stand_in` writes it out. It notes what it was asked in `jobs.log`, beside itself.
"""

import json
import lzma
import random
import sys
import time
from pathlib import Path

DATA = Path(__file__).parent / "data"
TABLES = ("SPLITINTFILE", "PDFFILE", "XSECFILE")
MAIN = {
    **dict.fromkeys((*TABLES, "LOGFILE", "HEPMCFILE", "MEDIUMPARAMS"), ""),
    **dict.fromkeys(("KEEPRECOILS", "WRITESCATCEN", "WRITEDUMMIES"), False),
    **dict.fromkeys(("WEIGHTED", "COMPRESS"), True),
    **{"NEVENT": 10000, "NJOB": 0, "NF": 3, "PROCESS": "PPJJ", "CHANNEL": "MUON"},
    **{"SQRTS": 2760.0, "PTMIN": 5.0, "PTMAX": 350.0, "ETAMAX": 3.1, "PDFSET": 13100},
    "WEXPO": 5.0,
}
MEDIUM = {"TI": 0.36, "TAUI": 0.6, "CENTRMIN": 0.0, "CENTRMAX": 10.0, "SIGMANN": 6.2}


def stand_in(path, **build):
    """Write an executable. `build` holds the arguments of `main`."""
    lines = [
        f"#!{sys.executable}",
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})",
        f"from jewel_stand_in import main; main(**{build!r})",
    ]
    path.write_text("\n".join(lines))
    path.chmod(0o755)
    return path


def asked(path):
    log = path.with_name("jobs.log")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def read(name, defaults):
    """Return the values in use, and complaints. A value that cannot be read keeps its default."""
    values, complaints = dict(defaults), []
    for line in Path(name).read_text().splitlines() if name else []:
        key, text = line.split(" ", 1)
        try:
            kind = type(values[key])
            values[key] = bool("FT".index(text[0])) if kind is bool else kind(text)
        except KeyError:
            complaints.append(f" unknown label {key}")
        except ValueError:
            pass
    return values, complaints


def listed(values):
    return [f" {k:12} = {'FT'[v] if isinstance(v, bool) else v}" for k, v in values.items()]


def main(version="2.2", medium=None, discards=0.0, table_seconds=0, defaults=None):
    """With `medium=None` it has a medium whenever it is given a file for one."""
    home = Path(sys.argv[0]).parent
    own = {"NSET": 1} if version == "2.2" else {}
    used, complaints = read(sys.argv[1], MAIN | own | (defaults or {}))
    log = [f"this is JEWEL {'2.1' if version == '2.2' else version}.0", *listed(used)]
    if medium := bool(used["MEDIUMPARAMS"]) if medium is None else medium:
        values, unknown = read(used["MEDIUMPARAMS"], MEDIUM)
        log += [" Reading medium parameters", *unknown, *listed(values)]
        used |= values
    log.append(" splitting integrals\n")
    Path(used["LOGFILE"]).write_text("\n".join(log))
    print(*complaints, sep="\n", flush=True)

    used["had_tables"] = all(Path(used[key]).exists() for key in TABLES)
    time.sleep(table_seconds)
    for key in TABLES:
        Path(used[key]).touch()
    if (home / "stop").exists():
        return
    if (home / "fail").exists() and used["NJOB"] > 450_000:  # The short, last job.
        Path(used["LOGFILE"]).write_text("error: no such PDF set")
        sys.exit(1)
    with (home / "jobs.log").open("a") as jobs:
        print(json.dumps(used), file=jobs)

    tried = max(used["NEVENT"] - 2, 0)
    discarded = round(tried * (0.4 if version == "2.4" and used["COMPRESS"] else discards))
    replay(used, "medium" if medium else "vacuum", tried - discarded)
    log += [
        f" number of good events: {tried - discarded}",
        f" total number of discarded events: {discarded}\n",
    ]
    Path(used["LOGFILE"]).write_text("\n".join(log))


def replay(used, kind, count):
    with lzma.open(DATA / f"jewel_{kind}.hepmc.xz", "rt") as file:
        body, end = file.read().rsplit("HepMC::", 1)
    head, *events = body.rstrip().split("\nE ")
    events = random.Random(used["NJOB"]).choices(events, k=count)
    Path(used["HEPMCFILE"]).write_text("\nE ".join([head, *events]) + "\nHepMC::" + end)
