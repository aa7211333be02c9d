on: push
jobs:
  test:
    runs-on: windows-latest
    strategy: {shards: 2}
    steps:
      # Bash has the helpers as functions. On the PATH, PowerShell would open their scripts as documents, and pass.
      - shell: bash
        run: |
          declare -F ctest ciorch_shard
          if type -P ctest || type -P ciorch_shard; then exit 1; fi
          echo "is $CIORCH_SHARD_INDEX of $CIORCH_SHARD_TOTAL"
