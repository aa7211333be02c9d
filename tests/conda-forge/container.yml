# Real Python and Node in images that have neither. check-examples runs it.
on: push
jobs:
  python:
    runs-on: ubuntu-latest
    container: {image: ciorch-test/glibc, options: --user 1234}
    conda: {file: environment.yml, packages: [python=3.11]}
    steps:
      - run: python -c 'import os, six; open(six.__file__, "a").write("# mine"); assert os.getuid() == 1234'

  actions:
    runs-on: ubuntu-latest
    container: {image: ciorch-test/glibc, options: --user 1234}
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: '3.11'}}
      - run: python -c 'import ssl' && pip --version
      - {uses: conda-incubator/setup-miniconda@v3, with: {python-version: '3.11'}}
      - run: python -c 'import os, ssl, sys; assert sys.prefix == os.environ["CONDA"] + "/envs/test"'
        shell: bash -l {0}

  node:
    runs-on: ubuntu-latest
    strategy:
      matrix: {image: [ciorch-test/glibc, ciorch-test/busybox]}
    container: ${{ matrix.image }}
    steps:
      - uses: $/action
        id: action
      - run: test '${{ steps.action.outputs.major }}' = 20
