import {type ChildProcess, execFile, execFileSync, spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import {existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {dirname, join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';
import {promisify} from 'node:util';

const program = process.env.CIORCH ?? fileURLToPath(new URL('../../build/ciorch', import.meta.url));

export const repository = 'lab/model';

export async function until<T>(what: string, look: () => T | undefined | Promise<T | undefined>): Promise<T> {
  for (const deadline = Date.now() + 600_000; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

async function stop(child: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (child?.kill(signal)) await once(child, 'exit');
}

/** A repository, a daemon and its agents: real processes on loopback, with all their files in one folder. */
export class Team {
  readonly folder = mkdtempSync(join(tmpdir(), 'ciorch-web-'));
  url = 'http://127.0.0.1:0';
  /** What the daemon has printed. */
  output = '';
  /** The daemon's file. */
  config?: object;
  readonly clone = join(this.folder, 'model');
  private readonly env = {
    PATH: process.env.PATH,
    HOME: this.folder,
    CIORCH_HOME: join(this.folder, 'state'),
    CIORCH_BASE: 'host',
    CIORCH_LOCKS: join(this.folder, 'locks'),
  };
  /** Without these, the daemon runs jobs itself too. */
  serverOptions = ['--no-agent'];
  private server?: ChildProcess;
  private readonly agents: ChildProcess[] = [];
  private ownToken?: string;

  constructor() {
    mkdirSync(this.clone);
    this.git('init', '-q', '-b', 'main');
    // Steps read this first: `await NAME` waits for release(NAME).
    writeFileSync(join(this.folder, 'helpers'), `await() { until [ -e "${this.folder}/$1" ]; do sleep 0.05; done; }`);
  }

  git(...words: string[]): string {
    return execFileSync('git', ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com', ...words], {
      cwd: this.clone,
      env: this.env,
      encoding: 'utf8',
    }).trim();
  }

  ciorch(...words: string[]): string {
    return execFileSync(program, words, {cwd: this.clone, env: this.env, encoding: 'utf8'}).trim();
  }

  /** For a command that needs this process to go on. `home` is a folder for the state of somebody else's machine. */
  ciorchAsync(words: string[], home = 'state') {
    return promisify(execFile)(program, words, {env: {...this.env, CIORCH_HOME: join(this.folder, home)}});
  }

  /** A new file outside of the clone. */
  fileWith(text: string): string {
    const path = join(mkdtempSync(join(this.folder, 'file-')), 'text');
    writeFileSync(path, text, {mode: 0o600});
    return path;
  }

  /** Runs a command line in the clone, with ciorch on its PATH. */
  shell(line: string): {status: number | null; stdout: string} {
    const env = {...this.env, PATH: `${dirname(program)}:${this.env.PATH ?? ''}`};
    return spawnSync('bash', ['-ec', line], {cwd: this.clone, env, encoding: 'utf8'});
  }

  token(role: string): string {
    return this.ciorch('token', 'create', '--role', role);
  }

  /** On the port of the last one. */
  async startServer(): Promise<void> {
    this.output = '';
    const words = ['serve', ...this.serverOptions, '--listen', new URL(this.url).host];
    if (this.config) words.push('--config', this.fileWith(JSON.stringify(this.config)));
    const server = (this.server = spawn(program, words, {env: this.env}));
    for (const stream of [server.stdout, server.stderr]) stream.on('data', (piece) => (this.output += String(piece)));
    this.url = await until('the daemon', () => {
      if (server.exitCode !== null) throw new Error(this.output);
      return /Listening on (\S+)\n/.exec(this.output)?.[1];
    });
  }

  async restartServer(config = this.config): Promise<void> {
    await this.killServer();
    this.config = config;
    await this.startServer();
  }

  /** Unlike a kill, this lets it note what it has sent. */
  stopServer(): Promise<void> {
    return stop(this.server, 'SIGTERM');
  }

  killServer(): Promise<void> {
    return stop(this.server, 'SIGKILL');
  }

  startAgent(name: string, ...options: string[]): void {
    const words = ['agent', '--server', this.url, '--name', name, '--parallel', '4', ...options];
    if (!options.includes('--isolation')) words.push('--isolation', 'host');
    const env = {
      ...this.env,
      CIORCH_HOME: join(this.folder, `agent-${this.agents.length}`),
      CIORCH_TOKEN: this.token('agent'),
    };
    this.agents.push(spawn(program, words, {env, stdio: 'ignore'}));
  }

  /** Its workflows get `await`, and $TEAM as the folder. */
  commit(files: Record<string, string>, message = 'Change the model'): void {
    for (const [name, text] of Object.entries(files)) {
      const isWorkflow = name.endsWith('.yml') && !name.includes('/');
      const path = join(this.clone, isWorkflow ? '.github/workflows' : '', name);
      mkdirSync(dirname(path), {recursive: true});
      writeFileSync(
        path,
        isWorkflow ? `${text}\nenv: {TEAM: ${this.folder}, BASH_ENV: ${this.folder}/helpers}\n` : text,
      );
    }
    this.git('add', '.');
    this.git('commit', '-q', '--allow-empty', '-m', message);
  }

  /** From when it returns, commits are found as pushes. */
  async addRepository(): Promise<void> {
    this.ciorch('repo', 'add', repository, '--url', this.clone, '--forge', 'git', '--poll', '300ms');
    const fetchedAt = async () => (await this.api<{fetched_at?: string}>(`/repos/${repository}`)).fetched_at;
    const first = await until('a fetch', fetchedAt);
    await until('another fetch', async () => (await fetchedAt()) !== first);
  }

  release(name: string): void {
    writeFileSync(join(this.folder, name), '');
  }

  /** As a developer; a POST when there is a body. */
  async api<T>(path: string, body?: object): Promise<T> {
    const headers = {Authorization: `Bearer ${(this.ownToken ??= this.token('developer'))}`, Connection: 'close'};
    const response = await fetch(`${this.url}/api/v1${path}`, {
      headers,
      ...(body && {method: 'POST', body: JSON.stringify(body)}),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as T;
  }

  /** Returns the run's id. */
  async dispatch(workflow: string, inputs: object = {}, ref?: string): Promise<number> {
    const delivery = await this.api<{workflows: [{run: number}]}>(`/repos/${repository}/dispatches`, {
      workflow,
      inputs,
      ref,
    });
    return delivery.workflows[0].run;
  }

  async awaitEnd(run: number): Promise<void> {
    await until(`run ${run}`, async () => {
      const {runs} = await this.api<{runs: {id: number}[]}>(`/runs?before=${run + 1}&limit=1`);
      return runs.some((each) => each.id === run && 'conclusion' in each && each.conclusion !== null);
    });
  }

  /** The body of a GET that is not JSON. */
  async download(url: string): Promise<Buffer> {
    const headers = {Authorization: `Bearer ${(this.ownToken ??= this.token('developer'))}`, Connection: 'close'};
    const response = await fetch(new URL(url, this.url), {headers});
    if (!response.ok) throw new Error(await response.text());
    return Buffer.from(await response.arrayBuffer());
  }

  /** Once it has ended: its conclusion, and its jobs' reasons and logs. */
  async outcome(run: number): Promise<{conclusion: string; text: string}> {
    await this.awaitEnd(run);
    const {conclusion, jobs} = await this.api<{conclusion: string; jobs: {serial: number; reason: string | null}[]}>(
      `/runs/${run}`,
    );
    const headers = {Authorization: `Bearer ${this.ownToken ?? ''}`, Connection: 'close'};
    const texts = jobs.map(async ({serial, reason}) => {
      const log = await fetch(`${this.url}/api/v1/runs/${run}/jobs/${serial}/log`, {headers});
      return `${reason ?? ''}\n${await log.text()}`;
    });
    return {conclusion, text: (await Promise.all(texts)).join('\n')};
  }

  /** What a step has written to $TEAM/NAME, once it has. */
  read(name: string): Promise<string> {
    const path = join(this.folder, name);
    return until(name, () => (existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined));
  }

  /** It outlives its server. Its command line tells that the id is still its own. */
  private killBuiltInAgent(): void {
    const folder = join(this.env.CIORCH_HOME, 'server');
    try {
      const pid = parseInt(readFileSync(join(folder, 'agent.pid'), 'utf8'));
      if (readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(folder)) process.kill(pid, 'SIGKILL');
    } catch {
      // There is none, or it has ended.
    }
  }

  async end(): Promise<void> {
    await Promise.all([this.server, ...this.agents].map((child) => stop(child, 'SIGKILL')));
    this.killBuiltInAgent();
    rmSync(this.folder, {recursive: true, force: true, maxRetries: 20});
  }
}
