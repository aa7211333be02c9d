// The parts of docs/openapi.json that the pages read.

export type Status = 'queued' | 'in_progress' | 'completed';
export type Conclusion = 'success' | 'failure' | 'cancelled' | 'skipped' | 'not_run';
export type Role = 'viewer' | 'developer' | 'admin';

export interface Session {
  name: string | null;
  role: Role | null;
}

export interface Run {
  id: number;
  status: Status;
  conclusion: Conclusion | null;
  reason: string | null;
  workflow: string;
  title: string | null;
  subject: string | null;
  path: string;
  directory: string;
  repository: string | null;
  trust: 'member' | 'fork' | 'tree';
  actor: string | null;
  approved_by: string | null;
  accepted_by?: string | null;
  partial?: string | null;
  samples?: {job: string; cells: number; total: number}[];
  left_out: number;
  tolerated: number;
  skipped: number;
  warnings: string[];
  event: string;
  ref: string;
  sha: string;
  number: number;
  attempt: number;
  started_at: string;
  finished_at: string | null;
  outline: {id: string; needs: string[]; conclusion: Conclusion | null}[];
  revision: number;
}

export interface RunList {
  runs: Run[];
  next: number | null;
}

export interface Attribution {
  job: string;
  text: string;
}

export type CellRow = [
  serial: number,
  id: string,
  cell: string,
  name: string,
  state: Conclusion | 'queued' | 'in_progress',
  queuedAt: number,
  startedAt: number,
  finishedAt: number,
  isFlaky: boolean,
  isKept: boolean,
  axes: [name: string, value: string][],
  isLeftOut: boolean,
  standIn: string,
];

/** The body of the request that gives it. */
export type Approval = {commit: string} | {job: string; environment: string};

export interface Overview {
  run: Run;
  cells: CellRow[];
  /** Null when it is as it was at `since`. */
  attribution: Attribution[] | null;
  waits: {reason: string; cells: number}[];
  approvals: Approval[];
}

export interface Step {
  name: string;
  outcome: Conclusion | null;
  conclusion: Conclusion | null;
  started_at: string | null;
  finished_at: string | null;
  summary: string | null;
}

export interface Annotation {
  level: string;
  message: string;
  title: string;
  file: string;
  line?: number;
}

export interface Attempt {
  attempt: number;
  reason: string | null;
  is_lost: boolean;
  agent: string | null;
  started_at: string | null;
  finished_at: string | null;
  log_start: number;
  log_end: number;
  steps: Step[];
}

export interface Environment {
  key: string;
  packages: string[];
}

export interface Job {
  id: string;
  cell: string;
  serial: number;
  name: string;
  axes: Record<string, string>;
  platform: string | null;
  isolation: string | null;
  stands_in_for: string | null;
  left_out: boolean;
  agent: string | null;
  status: Status;
  conclusion: Conclusion | null;
  reason: string | null;
  attempt: number;
  attempts: Attempt[];
  flaky: boolean;
  is_kept: boolean;
  environment: string | null;
  queued_at: string | null;
  started_at: string | null;
  finished_at: string | null;
  steps: Step[];
  outputs: Record<string, string>;
  environments: Environment[];
  gpus: Gpu[];
  annotations: Annotation[];
  reports: {passed: number; failed: number; skipped: number; flaky: number; has_page: boolean} | null;
}

export interface JobList {
  jobs: Job[];
  total: number;
}

export interface Gpu {
  id: string;
  model: string | null;
  memory: number;
}

export interface Circumstances {
  command: string;
  last_pass: {
    run: Run;
    job: Job;
    commits: {sha: string; subject: string; author: string}[];
  } | null;
}

export interface LogMark {
  line: number;
  kind: 'step' | 'group' | 'endgroup' | 'error';
  text: string;
}

/** Lines count from 0, and `end` is the one after the last. */
export interface LogOutline {
  first: number;
  end: number;
  size: number;
  dropped: number;
  marks: LogMark[];
}

export interface Artifact {
  id: number;
  name: string;
  size: number;
  cell: string;
  expires_at: string | null;
}

export interface TestRow {
  name: string;
  outcomes: string;
  messages: {cell: number; count: number; message: string; details: string}[];
  attribution: string;
}

export interface TestGrid {
  job: string;
  cells: string[];
  baseline?: number;
  passed: number;
  failed: number;
  skipped: number;
  flaky: number;
  cells_without_tests: number;
  tests: TestRow[];
  omitted: number;
}

export interface Quantity {
  number: number;
  unit: string;
}

export type Change = 'uncompared' | 'same' | 'better' | 'worse' | 'added' | 'missing';

export interface Measurement {
  value?: Quantity;
  baseline?: Quantity;
  percent?: number;
  baseline_run?: number;
  change: Change;
}

export interface TableRow {
  cell: string;
  axes: string[];
  keys: string[];
  others: string[];
  metrics: Measurement[];
}

export interface Table {
  name: string;
  baseline?: number;
  axes: string[];
  keys: string[];
  others: string[];
  metrics: {name: string; better: 'higher' | 'lower'; tolerance: number; is_percent: boolean}[];
  rows: TableRow[];
  notes: string[];
}

export interface Results {
  notes: string[];
  caveats: string[];
  tests: TestGrid[];
  tables: Table[];
}

export interface History {
  runs: {id: number; number: number; sha: string; started_at: string}[];
  series: {cell: string; keys: string[]; metric: string; values: (number | null)[]}[];
}

export interface Agent {
  version: string | null;
  id: string;
  name: string;
  state: 'connected' | 'draining' | 'away';
  problem: string | null;
  since: string;
  labels: string[];
  isolation: string;
  slots: number;
  cpus: number;
  memory: number;
  gpus: Gpu[];
  jobs: {run: number; cell: string; serial: number; cpus: number; memory: number; gpus: string[]}[];
}

export interface Queue {
  total: number;
  runs: {
    run: Run;
    total: number;
    jobs: {serial: number; name: string; queued_at: string | null; reason: string}[];
  }[];
}

export interface Repository {
  name: string;
  url: string;
  forge: string;
  webhook_url: string;
  has_webhook_secret: boolean;
  poll_seconds: number;
  public: boolean;
  fetched_at: string | null;
  fetch_problem: string | null;
  status_problem: string | null;
}

export interface Delivery {
  id: number;
  source: string;
  event: string;
  subject: string | null;
  received_at: string;
  status: 'pending' | 'done';
  reason: string | null;
  workflows: {path: string; run: number | null; reason: string}[];
}

export interface Input {
  name: string;
  description: string;
  type: 'string' | 'boolean' | 'number' | 'choice' | 'environment';
  required: boolean;
  default: string;
  options: string[];
}

export interface Workflow {
  path: string;
  name: string;
  problem: string | null;
  inputs: Input[] | null;
}

export interface WorkflowList {
  ref: string;
  refs: string[];
  workflows: Workflow[];
}

export interface Secret {
  name: string;
  environment: string | null;
  dependabot: boolean;
  updated_at: string;
}
