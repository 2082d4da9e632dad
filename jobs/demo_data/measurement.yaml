# The demo's second half: the quenched fraction and the unfolded distributions of mock data.
# For your own data, put its files in place of pbpb.root and pp.root.
output: .
reuse: [..]  # The networks of the first half are not trained again.
levels: [reco]
samples:
  vacuum: {label: 0, files: [../data/vacuum.root]}
  medium: {label: 1, files: [../data/medium.root]}
  pbpb: {data: AA, layout: hiforest, files: [pbpb.root], reference: pp}
  pp: {data: pp, layout: hiforest, files: [pp.root]}
background: {files: [../data/background.root]}
systematics: {energy_scale: 0.02}
