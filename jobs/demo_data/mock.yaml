# The events that the demo's mock data is mixed from. No network or template has seen them.
#   jetquench mock mock.yaml -o pbpb.root --share medium=0.65 --share vacuum=0.35
#   jetquench mock mock.yaml -o pp.root --share pp=1 --pp
output: .
reuse: [..]
samples:
  vacuum: {label: 0, files: [../data/mock_vacuum.root]}
  medium: {label: 1, files: [../data/mock_medium.root]}
  pp: {label: 0, files: [../data/mock_pp.root]}
background: {files: [../data/background.root]}
