import {execFileSync} from 'node:child_process';

export const launchOptions = {
  executablePath: execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim(),
  args: ['--disable-gpu', '--disable-quic'],
};
