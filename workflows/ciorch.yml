# Builds and tests ciorch, as it is in the working tree:  ciorch run workflows/ciorch.yml --isolation host
# The machine needs root, micromamba, and what scripts/install-dependencies installs: the tests make sandboxes and start
# an engine of their own.
name: ciorch
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: scripts/build
      - name: Test
        run: scripts/test
      - uses: actions/upload-artifact@v4
        with: {name: ciorch, path: build/ciorch}
