on: push
jobs:
  miniconda:
    runs-on: windows-latest
    steps:
      - uses: conda-incubator/setup-miniconda@v3
        with: {activate-environment: test, python-version: '3.12'}
      - shell: cmd
        run: python -c "import sys; print('activated', sys.prefix[-4:], sys.version_info[:2])"
