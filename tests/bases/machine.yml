# What a workflow may expect of a base. Each cell changes it, and expects to find it unchanged.
on: push
jobs:
  machine:
    runs-on: ubuntu-24.04
    strategy: {matrix: {turn: [1, 2]}, max-parallel: 1}
    steps:
      - uses: actions/checkout@v4
      - name: The user and the paths
        run: |
          test "$(id -un) $HOME $PWD" = 'runner /home/runner /home/runner/work/project/project'
          test "$(sudo id -un) $(sudo -u nobody id -un)" = 'root nobody'
          test ! -e /opt/mine
          test ! -e /usr/local/bin/mine
          test ! -e /etc/mine
          touch /opt/mine /usr/local/bin/mine
          sudo touch /etc/mine
          sudo install -d -m 700 -o nobody closed
          sudo touch closed/file
          sudo sleep 1000 > /dev/null 2>&1 &
      - name: Other users are kept out
        if: env.REAL_SUDO == 'true'
        run: test ! -w /etc/passwd && sudo -u nobody test ! -w . && test "$(stat -c %U closed)" = nobody
      - name: The core tools
        run: |
          for tool in git curl jq zip python pip pipx node npm gcc g++ make cmake ninja; do
            [[ $(command -v $tool) == /usr/bin/* ]]
          done
          echo 'int main() {}' > main.cpp
          g++ main.cpp
          ./a.out
      - name: apt
        run: |
          test ! -e /usr/bin/hello
          sudo apt-get install hello
          hello
      - name: pip, pipx and npm
        run: |
          test -z "$(command -v greet greet-node)"
          pip install greeting
          test "$(greet)" = hi
          pip uninstall -y greeting
          pipx install greeting
          test "$(/opt/pipx_bin/greet)" = hi
          mkdir package
          printf '#!/usr/bin/env node\nconsole.log("hi")\n' > package/main.js
          echo '{"name": "greeting", "version": "1.0.0", "bin": {"greet-node": "main.js"}}' > package/package.json
          npm install -g --offline "$(npm pack --silent ./package)"
          test "$(greet-node)" = hi
      - name: The catalogue
        run: |
          command -v gh pwsh clang-18 g++-14 gfortran go rustc java
          test "$(echo '6 * 7' | sudo -u nobody bc)" = 42
      - name: apt installs a compiler that the distribution lacks, and nothing else of a like name
        run: |
          test "$(apt-get install --simulate g++-15 clang++-9 libc++abi-9-dev | awk '/^Inst/ { print $2 }' | sort | xargs)" \
            = 'clang++-9 clang-9 g++-15 libc++-9-dev libc++abi-9-dev'
      - name: A service starts when it is installed
        if: env.REAL_SUDO == 'true' && matrix.turn == 1
        run: |
          sudo apt-get install redis-server
          timeout 30 sh -c 'until redis-cli ping; do sleep 0.2; done'
          sudo systemctl stop redis-server.service
          if sudo systemctl is-active --quiet redis-server; then exit 1; fi
      - run: LC_ALL=en_US.UTF-8 python -c 'import locale; locale.setlocale(locale.LC_ALL, "")'
      - name: rustup comes from its makers
        run: |
          dist=$RUNNER_TEMP/dist/$(uname -m)-unknown-linux-gnu
          mkdir -p "$dist"
          printf '#!/bin/sh\ninstall -D /bin/echo ~/.cargo/bin/rustup\n' > "$dist/rustup-init"
          test "$(RUSTUP_UPDATE_ROOT=file://$RUNNER_TEMP rustup show)" = show
      - name: A login shell keeps the PATH
        shell: bash -el {0}
        run: command -v gh
      - name: A secret in a file of root's, for a shell
        if: matrix.turn == 2
        run: echo '${{ secrets.WORD }}' | sudo tee closed/secret > /dev/null; exit 7
