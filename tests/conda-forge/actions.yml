# The built-in conda actions on real packages. check-examples runs it.
on: push
defaults:
  run:
    shell: bash -el {0}

jobs:
  python:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        id: python
        with: {python-version: '>=3.11 <3.12', cache: pip, cache-dependency-path: environment.yml}
      - run: |
          test "$(command -v python)" = '${{ steps.python.outputs.python-path }}'
          test "$(python -V)" = 'Python ${{ steps.python.outputs.python-version }}'
          mkdir -p "$(pip cache dir)"

  node:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-node@v4
        id: node
        with: {node-version: lts/jod}
      - run: |
          test "$(node --version)" = '${{ steps.node.outputs.node-version }}'
          [[ $(node --version) == v22.* ]]
          cd "$RUNNER_TEMP"
          printf '#!/usr/bin/env node\nconsole.log("hello")\n' > greet.js
          echo '{"name": "greet", "version": "1.0.0", "bin": "greet.js"}' > package.json
          npm install --global --offline "./$(npm pack --silent)"
          test "$(greet)" = hello

  miniconda:
    runs-on: ubuntu-latest
    strategy:
      matrix: {cell: [1, 2]}
    steps:
      - uses: actions/checkout@v4
      - uses: conda-incubator/setup-miniconda@v3
        with: {environment-file: environment.yml, activate-environment: lab, python-version: '3.11'}
      - run: |
          test "$CONDA_DEFAULT_ENV $GREETING" = 'lab hello'
          python -c 'import sys, six; assert sys.version_info[:2] == (3, 11)'
          conda env list | grep lab
      - run: test "$(command -v python3)" -ef "$CONDA/envs/lab/bin/python3"
        shell: sh -l {0}
      - run: test "$(command -v python3)" -ef "$CONDA/envs/lab/bin/python3"
        shell: bash -il {0}
      - run: test "$(command -v python3)" -ef "$CONDA/envs/lab/bin/python3"
        env: {BASH_ENV: /etc/profile}
      - name: The cells use one name
        run: |
          conda create --quiet --name mine zlib
          source "$CONDA/bin/activate" mine
          test ! -e "$CONDA_PREFIX/mark"
          touch "$CONDA_PREFIX/mark"

  micromamba:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        id: setup
        with: {environment-file: environment.yml, create-args: python=3.11, cache-environment: true}
      - run: |
          test "$CONDA_PREFIX" = '${{ steps.setup.outputs.environment-path }}'
          micromamba list | grep six
      - run: python -c 'import six'
        shell: micromamba-shell {0}
