# The built-in conda actions on real packages. check-examples runs it. To compare them with the originals, the jobs
# `miniconda` and `micromamba` also pass with `--conda --action OWNER/REPO=DIR`.
on: push
defaults:
  run:
    shell: bash -el {0}

jobs:
  python:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: command -v openssl > before || true
      - uses: actions/setup-python@v5
        id: python
        with: {python-version: '>=3.11 <3.12', cache: pip, cache-dependency-path: environment.yml}
      - run: |
          test "$(command -v python)" = '${{ steps.python.outputs.python-path }}'
          test "$(python -V)" = 'Python ${{ steps.python.outputs.python-version }}'
          mkdir -p "$(pip cache dir)"
          test "$(command -v openssl || true)" = "$(cat before)"
          python -c 'import bz2, ctypes, curses, lzma, sqlite3, ssl, tkinter, uuid, zoneinfo; zoneinfo.ZoneInfo("Asia/Tokyo")'
          test "$("$pythonLocation/python" -c 'import sysconfig; print(sysconfig.get_config_var("LIBDIR"))')" = "$pythonLocation/lib"
          python -c 'import os, sysconfig; get = sysconfig.get_config_var
          assert get("Py_ENABLE_SHARED") and os.path.exists(get("LIBDIR") + "/" + get("INSTSONAME"))'
          python -m venv venv && venv/bin/python -c 'import pip, ssl'
      - name: A program can embed it
        run: |
          echo '#include <Python.h>
          int main(void) { Py_Initialize(); return PyRun_SimpleString("import ssl"); }' > host.c
          cc host.c -o host $(python3-config --includes --embed --ldflags) && ./host
      - uses: actions/setup-python@v6
        with: {python-version: '>=3.11 <3.12', pip-version: '25.0'}
      - run: |
          test "$(command -v pip3.11)" = "$pythonLocation/bin/pip3.11"
          pip3.11 --version | grep -F "pip 25.0 from $pythonLocation/"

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
          test "$(npm prefix --global)/bin/node" = "$(command -v node)"
          test ! -e "$(npm prefix --global)/bin/openssl"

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
          test "$CONDA_SHLVL $(python -c 'import sys; print(sys.prefix)')" = "2 $CONDA/envs/lab"
          test "$(openssl version -d)" = "OPENSSLDIR: \"$CONDA/envs/lab/ssl\""
      - run: '[[ $SHELLOPTS == *errexit*pipefail* ]]'
        shell: bash -l {0}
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
        with: {environment-file: environment.yml, create-args: 'python>=3.9', cache-environment: true}
      - run: |
          test "$CONDA_PREFIX" = '${{ steps.setup.outputs.environment-path }}'
          micromamba list | grep six
          [[ $(python -V) == 'Python 3.12.'* ]]
          pip --version | grep -F "$CONDA_PREFIX"
      - run: |
          [[ $- != *e* ]] && python -c 'import six'
        shell: micromamba-shell {0}
