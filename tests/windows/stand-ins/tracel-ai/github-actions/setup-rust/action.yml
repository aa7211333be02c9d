# Stands in for the action of Burn's that checks out and downloads Rust. Its `cargo` prints its arguments.
inputs:
  rust-toolchain: {}
  cache-key: {}
runs:
  using: composite
  steps:
    - uses: actions/checkout@v4
    - shell: node {0}
      run: |
        const fs = require('fs'), folder = process.env.RUNNER_TEMP
        fs.writeFileSync(folder + '/cargo', '#!/bin/sh\necho "cargo $*"\n', {mode: 0o755})
        fs.writeFileSync(folder + '/cargo.cmd', '@echo cargo on %RUNNER_OS% %*\r\n')
        fs.appendFileSync(process.env.GITHUB_PATH, folder + '\n')
