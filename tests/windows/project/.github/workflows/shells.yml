# Each cell prints that it has run, and ends as its name says.
on: push
jobs:
  step:
    name: ${{ matrix.name }}
    runs-on: windows-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: default passes, shell: '', run: 'Write-Output "ran $($PSVersionTable.PSEdition) é漢"'}
          - {name: pwsh fails with 1, shell: pwsh, run: "Write-Output ran\nGet-Item missing\nWrite-Output 'went on'"}
          - {name: pwsh program fails with 1, shell: pwsh, run: "Write-Output ran\nnode -e 'process.exit(7)'"}
          - {name: cmd passes, shell: cmd, run: "goto end\nexit 1\n:end\necho ran"}
          - {name: cmd fails with 5, shell: cmd, run: "echo ran\nexit 5"}
          - {name: cmd fails, shell: cmd, run: "echo ran\nnode -e \"process.exit(6)\""}
          - {name: bash passes, shell: bash, run: 'echo "ran $RUNNER_OS"'}
          - {name: bash fails with 1, shell: bash, run: "echo ran\nfalse\necho went on"}
          - {name: node fails with 9, shell: 'node {0}', run: 'console.log("ran"); process.exit(9)'}
    defaults: {run: {shell: '${{ matrix.shell }}'}}
    steps:
      - run: ${{ matrix.run }}
