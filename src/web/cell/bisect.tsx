// The search for the commit that broke a cell.

import {Ban, GitBranch} from 'lucide-preact';

import {send} from '../api/client';
import {useApi} from '../api/resource';
import {hasRole} from '../api/session';
import type {Bisection, Commit, Job, JobBisection, Run} from '../api/types';
import {Sha} from '../runs/describe';
import {runLink} from '../shell/location';
import {ActionButton, type FieldReader, onSubmit, SubmitButton, useAction} from '../ui/actions';
import {Command} from '../ui/command';
import {plural, sentence} from '../ui/format';
import {Card, DataTable} from '../ui/layout';

const title = 'Find the commit that broke it';

const CommitText = ({commit: {sha, subject, author}}: {commit: Commit}) => (
  <span class="cluster">
    <Sha sha={sha} />
    <span>{subject}</span>
    <span class="muted">{author}</span>
  </span>
);

function Verdict({bisection: {status, reason, suspects, remaining, trials}}: {bisection: Bisection}) {
  if (status === 'running') {
    const run = trials.at(-1)?.run ?? 0;
    return (
      <p>
        {plural(remaining, 'commit')} may be at fault. The search waits for <a href={runLink(run)}>run {run}</a>.
      </p>
    );
  }
  if (status !== 'completed') return <p>{sentence(reason)}</p>;
  return (
    <>
      <p>
        {suspects.length === 1
          ? 'The first bad commit is:'
          : 'Some commits cannot be judged. The first bad commit is one of these:'}
      </p>
      {suspects.map((commit) => (
        <p key={commit.sha}>
          <CommitText commit={commit} />
        </p>
      ))}
    </>
  );
}

function Progress({bisection}: {bisection: Bisection}) {
  const {actor, test, metric, good, bad, steps, trials} = bisection;
  const runOn = (commit: Commit) => trials.filter(({sha}) => sha === commit.sha).at(-1)?.run;
  const rows = [
    {commit: good, rating: 'good', evidence: 'the start of the range'},
    {commit: bad, rating: 'bad', evidence: 'the end of the range'},
    ...steps,
  ];
  return (
    <>
      <div class="padded stack" role="status">
        <Verdict bisection={bisection} />
        <p class="muted">
          Started by {actor}, and judged by {test || metric || 'the step that failed'}.
        </p>
      </div>
      <DataTable columns={['Commit', 'Rating', 'Why']}>
        <tbody>
          {rows.map(({commit, rating, evidence}) => {
            const run = runOn(commit);
            return (
              <tr key={commit.sha}>
                <th scope="row">
                  <CommitText commit={commit} />
                </th>
                <td>{run ? <a href={runLink(run)}>{rating}</a> : rating}</td>
                <td class="muted">{evidence}</td>
              </tr>
            );
          })}
        </tbody>
      </DataTable>
    </>
  );
}

const fields = [
  {name: 'test', label: 'Test', hint: 'Leave this and the metric empty to judge commits by the step that failed.'},
  {name: 'metric', label: 'Metric', hint: 'A commit is bad where this measurement has become worse.'},
  {name: 'good', label: 'Good commit', hint: 'By default, the one on which the cell last passed.'},
  {name: 'bad', label: 'Bad commit', hint: "By default, this run's commit."},
];

const listFields = [
  {name: 'secrets', label: 'Secrets', example: 'HF_TOKEN=…'},
  {name: 'env', label: 'Environment variables', example: 'BATCH_SIZE=8'},
];

/** The error names no line's text, which may be a secret. */
function pairsIn(text: string, label: string): [string, string][] {
  return text.split(/\r?\n/).flatMap((line, index): [string, string][] => {
    if (line.trim() === '') return [];
    const [, name, value = ''] = /^\s*([A-Za-z_]\w*)=(.*)$/.exec(line) ?? [];
    if (name === undefined) throw new Error(`line ${index + 1} of “${label}” must have the form NAME=value`);
    return [[name, value]];
  });
}

function StartForm({path}: {path: string}) {
  const action = useAction();
  const start = async (field: FieldReader) =>
    await send('POST', path, {
      ...Object.fromEntries(fields.map(({name}) => [name, field(name).trim()])),
      ...Object.fromEntries(listFields.map(({name, label}) => [name, pairsIn(field(name), label)])),
    });
  return (
    <form class="padded stack narrow" autocomplete="off" onSubmit={onSubmit(action, start)}>
      {fields.map(({name, label, hint}) => (
        <label key={name} class="field">
          {label}
          <input name={name} spellcheck={false} />
          <small class="muted">{hint}</small>
        </label>
      ))}
      {listFields.map(({name, label, example}) => (
        <label key={name} class="field">
          {label}
          <textarea name={name} rows={2} spellcheck={false} placeholder={example} />
          <small class="muted">Write one NAME=value on each line. Only the runs of this search get them.</small>
        </label>
      ))}
      <div class="controls">
        <SubmitButton action={action}>
          <GitBranch /> Bisect
        </SubmitButton>
      </div>
    </form>
  );
}

/** A cell that has passed may still have a metric that got worse. */
const canBeBisected = ({conclusion, reports}: Job) =>
  conclusion === 'failure' || (conclusion === 'success' && reports !== null);

export function Bisect({run, job}: {run: Run; job: Job}) {
  const path = `/runs/${run.id}/jobs/${job.serial}/bisection`;
  const isServed = run.repository !== null;
  const isReadable = isServed && hasRole('viewer', run.repository);
  const bisection = useApi<JobBisection>(
    isReadable ? path : null,
    {},
    {polls: (each) => each.bisection?.status === 'running'},
  ).data?.bisection;
  if (!isServed) {
    return job.conclusion === 'failure' ? (
      <Card title={title}>
        <Command text={`ciorch bisect ${run.id} '${job.cell.replaceAll("'", "'\\''")}'`} />
      </Card>
    ) : null;
  }
  const mayAct = hasRole('developer', run.repository);
  const isRunning = bisection?.status === 'running';
  const mayStart = mayAct && !isRunning && canBeBisected(job);
  if (!bisection && !mayStart) return null;
  const stop = mayAct && isRunning && (
    <ActionButton class="danger" act={() => send('DELETE', path)}>
      <Ban /> Stop the search
    </ActionButton>
  );
  return (
    <Card title={title} aside={stop}>
      {bisection && <Progress bisection={bisection} />}
      {mayStart && <StartForm path={path} />}
    </Card>
  );
}
