# A jetquench analysis. Paths are relative to this file. `jetquench run` does what is missing or stale.
output: out

# HepMC, JETSCAPE or pu14 text (compressed or not), parquet, Delphes files, or an experiment's ntuples.
# Each entry is a path, a pattern, a URL, or a text file that lists them.
samples:
  vacuum:
    label: 0
    files: [data/vacuum/*]
    # jewel: {executable: ~/jewel/jewel-2.2.0-vac, events: 100000}  # In place of files.
  medium:
    label: 1
    files: [data/medium/*]
    # jewel: {executable: ~/jewel/jewel-2.2.0-simple, events: 100000}
  # no_recoils: {files: [data/other/*]}  # With no label: scored and plotted, not trained on.
  # pbpb: {data: AA, layout: hiforest, files: [data/pbpb/*.root], reference: pp}
  # pp: {data: pp, layout: hiforest, files: [data/pp/*.root]}

# Central PbPb events to embed in. Remove this section if the events hold their own, or need none.
background:
  files: [data/background/*]
  # angantyr: {events: 500}  # In place of files; needs the angantyr extra.

# The rest is optional, and shows the defaults. docs/settings.md has every setting.
# seed: 0
# levels: [gen, reco]  # By default reco is left out, with a note, where there is no Delphes.
# models: [lstm]       # [lstm, particles] adds the stronger, slower model.
# tag: photon          # Or z, dijet, none.
# centrality: []       # Edges in percent, such as [0, 10, 30, 50].
# jets: {radius: 0.4}
# selection:
#   learning: {tag_min_pt: 200, tag_max_pt: 300, jet_min_pt: 40}
#   classification: {tag_min_pt: 200, jet_min_pt: 100}
# search: {enabled: false}
# systematics: {energy_scale: 0, energy_resolution: 0, tracking: 0}
# audit: []            # Any of null_test, other_background, no_thermal, inside_only.
