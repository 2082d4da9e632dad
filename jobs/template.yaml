# A jetquench analysis. Paths are relative to this file. `jetquench run` does what is missing or stale.
output: out
collision: {system: PbPb, energy: 5020}  # As figures and tables are to state it, in GeV.

# `particles` gives each jet its vacuum_p and energy_loss. It needs photons over a wide spectrum,
# about 80 to 400 GeV for jets of 100 to 250 GeV, as `jetquench generate jewel --wide` makes them.
# For the paper's own analysis, write `models: [lstm]` and remove the section `selection`.
models: [particles]
selection:
  learning: {tag_min_pt: 80, tag_max_pt: 450, jet_min_pt: 100, jet_max_pt: 250}
  classification: {tag_min_pt: 80, jet_min_pt: 100, jet_max_pt: 250}

# HepMC, JETSCAPE or pu14 text (compressed or not), parquet, Delphes files, or an experiment's ntuples.
# Each entry is a path, a pattern, a URL, or a text file that lists them.
samples:
  vacuum:
    label: 0
    generator: jewel
    files: [data/vacuum/*]
    # jewel: {executable: ~/jewel/jewel-2.2.0-vac, events: 20000, wide: true}  # In place of files.
  medium:
    label: 1
    generator: jewel
    files: [data/medium/*]
    # jewel: {executable: ~/jewel/jewel-2.2.0-simple, events: 20000, wide: true}
  # A network that has seen one generator learns its quirks. Add others, each with its own vacuum:
  # pyquen_vacuum: {label: 0, generator: pyquen, files: [data/pyquen_vacuum/*]}
  # pyquen: {label: 1, generator: pyquen, files: [data/pyquen/*]}
  # Data has no label. It gets a quenched fraction, unfolded distributions and a HEPData record:
  # pbpb: {data: AA, layout: hiforest, files: [data/pbpb/*.root], reference: pp}
  # pp: {data: pp, layout: hiforest, files: [data/pp/*.root]}

# PbPb events to embed in, of every centrality that your data has.
# Remove this section if the events hold their own background, or need none.
background:
  files: [data/background/*]
  # angantyr: {events: 500, centrality: [0, 50]}  # In place of files; needs the angantyr extra.

# The rest is optional, and shows the defaults. docs/settings.md has every setting.
# seed: 0
# levels: [gen, reco]  # By default reco is left out, with a note, where there is no Delphes.
# tag: photon          # Or z, dijet, none.
# centrality: []       # Edges in percent, such as [0, 10, 30, 50].
# jets: {radius: 0.4}
# systematics: {energy_scale: 0, energy_resolution: 0, tracking: 0}
# audit: []            # Any of null_test, other_background, no_thermal, inside_only.
