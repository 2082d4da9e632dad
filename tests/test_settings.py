"""`analysis.yaml` as people type it, and the set-ups that must be refused."""

import lzma
import re
import shutil

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from helpers import DATA, small_analysis

from jetquench.core.config_file import expand
from jetquench.core.errors import InputError
from jetquench.jobs.pipeline import load

TEXT = """\
samples:
  2018: {label: 0, files: one path.hepmc}
  médium:
    label: 1
    files:
      - b.hepmc
lstm: {learning_rate: 1e-3}
selection:
"""


def loaded(tmp_path, content, *overrides):
    (tmp_path / "analysis.yaml").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return load(tmp_path / "analysis.yaml", overrides)[0]


def test_shorthands(tmp_path):
    settings = loaded(tmp_path, TEXT, "jets.radius=0.2", "models=[particles]")
    assert settings.samples["2018"].files == ["one path.hepmc"]
    assert (settings.lstm.learning_rate, settings.jets.radius, settings.models) == (
        0.001,
        0.2,
        ["particles"],
    )


@pytest.mark.parametrize(
    "content",
    [TEXT.replace("\n", "\r\n"), TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), "---\n" + TEXT],
)
def test_editors_change_nothing(tmp_path, content):
    assert loaded(tmp_path, content) == loaded(tmp_path, TEXT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT + "sed: 1", "unknown key 'sed'; did you mean 'seed'"),
        (TEXT + "jets: {radus: 1}", "jets: unknown key 'radus'"),
        (TEXT + "lstm: {}", "line 9.*duplicate key"),
        (TEXT + "jets:\n\tradius: 1", "tabs"),
        (TEXT + "jets: {radius: .nan}", "jets.radius"),
        (TEXT + "models: [gru]", "no model is named 'gru'"),
        (TEXT + "embedding: after_detector", "needs a background"),
        (TEXT.encode("latin-1"), "UTF-8"),
        ("seed:\xa01\n" + TEXT, "non-breaking space"),
        ("", "expected settings"),
    ],
)
def test_mistakes_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"analysis.yaml.*{message}"):
        loaded(tmp_path, content)


def test_paths_as_people_write_them(tmp_path, monkeypatch):
    folder = tmp_path / "données [v2]"
    folder.mkdir()
    files = [str(folder / name) for name in ("a 1.hepmc", "b[1].hepmc")]
    for file in files:
        shutil.copy(DATA / "jewel_vacuum.hepmc.xz", file)
    (folder / "inputs.txt").write_bytes("\ufeff# mine\r\na 1.hepmc\r\n\r\nb[1].hepmc\r\n".encode())
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("EVENTS", str(folder))
    for entries in (
        ["données [v2]/*.hepmc"],
        ["~/données [v2]/*.hepmc"],
        ["$EVENTS/*.hepmc"],
        ["${EVENTS}/inputs.txt"],
        files * 2,
    ):
        assert expand(entries, tmp_path) == files
    assert expand(["*.hepmc"], folder) == files
    with pytest.raises(InputError, match="NOT_SET is not set"):
        expand(["$NOT_SET/*"], tmp_path)


def test_recoils_without_thermal_momenta_are_refused(tmp_path, run):
    text = lzma.decompress((DATA / "jewel_medium.hepmc.xz").read_bytes())
    (tmp_path / "recoils.hepmc").write_bytes(re.sub(rb"(E[+-]\d\d) 3 0 0", rb"\1 2 0 0", text))
    with pytest.raises(InputError, match="recoils.hepmc: .*WRITESCATCEN"):
        run(small_analysis(tmp_path, samples={"a": {"files": "recoils.hepmc"}}), until="simulate")


def test_a_second_background_is_refused(tmp_path, run):
    config = small_analysis(tmp_path, samples={"a": {"files": "data/background.parquet"}})
    with pytest.raises(InputError, match="already hold a heavy-ion background"):
        run(config, until="simulate")


def test_one_file_in_both_classes_is_refused_under_any_name(tmp_path, run):
    config = small_analysis(tmp_path)
    pq.write_table(
        pq.read_table(DATA / "vacuum.parquet"),
        tmp_path / "data/medium_copy.parquet",
        compression="gzip",
    )
    with pytest.raises(InputError, match="in both sample"):
        run(config)


def test_slices_carry_their_normalisation(tmp_path, run):
    table = pq.read_table(DATA / "vacuum.parquet")
    pq.write_table(table[:100], tmp_path / "low.parquet")
    pq.write_table(
        table[100:].set_column(1, "weight", pc.multiply(table["weight"][100:], 2)),
        tmp_path / "high.parquet",
    )
    slices = [
        {"files": "low.parquet", "normalisation": 3},
        {"files": "high.parquet", "normalisation": 0.25},
    ]
    outcome = run(small_analysis(tmp_path, samples={"a": {"slices": slices}}), until="select")
    assert outcome.cutflow["gen"]["a"]["events"] == {"count": 120, "weight": 310}
