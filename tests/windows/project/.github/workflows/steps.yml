on: push
env: {Mixed_Case: workflow}
defaults: {run: {shell: 'node {0}'}}
jobs:
  files:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - id: write
        run: |
          const fs = require('fs'), env = process.env
          fs.writeFileSync(env.GITHUB_OUTPUT, '\ufeffwide=é漢\r\nlines<<END\r\none\r\nEND\r\n', 'utf16le')
          fs.writeFileSync(env.GITHUB_ENV, '\ufeffMIXED_CASE=step\r\n')
          fs.writeFileSync(env.GITHUB_PATH, env.RUNNER_TEMP + '\\bin\r\n')
          const deep = 'out/' + 'long-name-é漢/'.repeat(25)
          fs.mkdirSync(deep, {recursive: true})
          fs.writeFileSync(deep + 'File.TXT', 'deep')
          fs.chmodSync(deep + 'File.TXT', 0o444)
      - env:
          WIDE: ${{ steps.write.outputs.wide }} ${{ steps.write.outputs.lines }} ${{ env.mixed_case }}
          HASH: ${{ hashFiles('OUT\**\file.txt') }}
        run: |
          const assert = require('assert'), env = process.env
          assert.equal(env.WIDE, 'é漢 one step')
          assert.equal(env.HASH.length, 64)
          assert.equal(env.mixed_case, 'step')
          assert.equal(Object.keys(env).filter(name => /^(mixed_case|path)$/i.test(name)).length, 2)
          assert.equal(env.Path.split(';')[0], env.RUNNER_TEMP + '\\bin')
          assert.equal(env.GITHUB_WORKSPACE, process.cwd())
          assert.match(env.GITHUB_OUTPUT, /^[A-Z]:\\[^/]*$/)
          assert.equal(`${env.RUNNER_OS} ${env.RUNNER_ARCH}`, 'Windows X64')
          console.log('checked the variables')
      - uses: actions/cache/save@v4
        with: {key: deep, path: '${{ github.workspace }}\out'}
      - uses: actions/upload-artifact@v4
        with: {name: deep, path: 'out\**\*.txt'}
      - uses: ./actions/composite

  restore:
    runs-on: windows-latest
    needs: files
    steps:
      - uses: actions/cache/restore@v4
        with: {key: deep, path: '${{ github.workspace }}\out', fail-on-cache-miss: true}
      - uses: actions/download-artifact@v4
        with: {name: deep, path: 'got\it'}
      - run: |
          for (const folder of ['out/', 'got/it/'])
            console.log('read', require('fs').readFileSync(folder + 'long-name-é漢/'.repeat(25) + 'File.TXT', 'utf8'), 'in', folder)

  leftovers:
    runs-on: windows-latest
    steps:
      - name: Leave a process that has a file open
        run: |
          const code = `require('fs').openSync('open.txt', 'w'); setInterval(() => require('fs').appendFileSync(process.env.BEAT, '.'), 50)`
          require('child_process').spawn(process.execPath, ['-e', code], {detached: true, stdio: 'ignore'}).unref()
          while (!require('fs').existsSync(process.env.BEAT));
      - name: Overrun
        timeout-minutes: 0.1
        continue-on-error: true
        run: |
          process.on('SIGINT', () => { console.log('got Ctrl-C'); process.exit(1) })
          setInterval(() => {}, 1000)
      - run: |
          const size = () => require('fs').statSync(process.env.BEAT).size, before = size()
          setTimeout(() => console.log(size() > before ? 'the other process lives' : 'it was stopped too'), 1000)
