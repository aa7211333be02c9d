# Builds, tests and packages ciorch for every platform, as it is in the working tree:
#   ciorch run workflows/ciorch.yml --isolation host
# The machine needs Debian 12, root and micromamba: the scripts install packages, and the tests make sandboxes and start
# an engine of their own.
name: ciorch
on: [push, pull_request]

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      # Each takes all processors, and apt lets one install at a time.
      max-parallel: 1
      matrix:
        include:
          - platform: linux
            package: scripts/package deb archive conda
            test: scripts/test && tests/packaging/check-portable build
            files: |
              build/ciorch.deb
              build/ciorch-linux-*.tar.gz
              build/conda
          - platform: windows
            package: scripts/package windows
            test: scripts/test-windows
            files: build/ciorch-windows-x86_64.zip
          - platform: arm64
            package: scripts/cross-build arm64
            test: tests/arm64/check-arm64
            files: build/arm64/ciorch
          - platform: macos
            package: scripts/cross-build macos
            files: build/macos/ciorch
          - platform: conda-forge
            package: scripts/build-with-conda
            test: build/conda-forge/environment/bin/ciorch run workflows/matrix.yml
    steps:
      - uses: actions/checkout@v4
      - name: Build and package
        run: ${{ matrix.package }}
      - name: Test
        if: matrix.test
        run: ${{ matrix.test }}
      - if: matrix.files
        uses: actions/upload-artifact@v4
        with: {name: 'ciorch-${{ matrix.platform }}', path: '${{ matrix.files }}', if-no-files-found: error}
