# Stands in for the action of Burn's that downloads graphics drivers. The workflow skips it.
runs:
  using: composite
  steps:
    - {shell: cmd, run: exit 1}
