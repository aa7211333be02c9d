on: push
jobs:
  python:
    runs-on: windows-latest
    steps:
      - uses: actions/setup-python@v5
        with: {python-version: '3.12'}
      - shell: python
        run: import os, ssl, sqlite3, sys; print("python", sys.version_info[:2], sys.prefix == os.environ["pythonLocation"])
      - {shell: cmd, run: pip --version}
  key:
    runs-on: windows-latest
    needs: python
    conda: {packages: [openssl=3]}
    steps:
      - shell: cmd
        run: if exist "%CONDA_PREFIX%\Library\bin\openssl.exe" echo activated %SSL_CERT_FILE%
  micromamba:
    runs-on: windows-latest
    needs: key
    steps:
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-name: tools, create-args: zstd}
      - shell: cmd
        run: zstd --version
