# Stands in for the action of Burn's that downloads a spelling checker.
runs:
  using: composite
  steps:
    - {shell: bash, run: echo typos}
