// Where and with what a cell ran, and how that differs from when it last passed.

import {useApi} from '../api/resource';
import type {Circumstances, Gpu, Job, Run} from '../api/types';
import {nameOf, Sha} from '../runs/describe';
import {cellLink} from '../shell/location';
import {Command} from '../ui/command';
import {formatDuration, formatSize, plural, sentence, shortSha} from '../ui/format';
import {Card, DataTable, Scroller} from '../ui/layout';
import {Loaded} from '../ui/loaded';
import {Ago} from '../ui/time';
import {Bisect} from './bisect';
import {packagesOf} from './packages';
import {Resume} from './resume';

const describeGpus = (gpus: Gpu[]) =>
  gpus.map(({id, model, memory}) => (model ? `${id}: ${model}, ${formatSize(memory)}` : id)).join('; ');

interface Props {
  run: Run;
  job: Job;
}

function SinceLastPass({run, facts: {last_pass: pass}}: {run: Run; facts: Circumstances}) {
  if (!pass) {
    return (
      <Card title="Since it last passed">
        <p class="padded muted">It has passed in none of this workflow's recent runs before this one.</p>
      </Card>
    );
  }
  const differences = [
    {name: 'the commit', before: shortSha(pass.run.sha), after: shortSha(run.sha)},
    ...pass.changes,
  ].filter(({before, after}) => before !== after);
  const link = (
    <span class="muted">
      <a href={cellLink(pass.run.id, pass.job.serial)}>{nameOf(pass.run)}</a>, <Ago time={pass.run.started_at} />
    </span>
  );
  return (
    <Card title="Since it last passed" aside={link}>
      {differences.length === 0 ? (
        <p class="padded muted">The commit, the machine and the packages are the same.</p>
      ) : (
        <DataTable columns={['Changed', 'Then', 'Now']}>
          <tbody>
            {differences.map(({name, before, after}) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                <td class="mono muted">{before || '–'}</td>
                <td class="mono">{after || '–'}</td>
              </tr>
            ))}
          </tbody>
        </DataTable>
      )}
      <ul class="rows" aria-label="Commits">
        {pass.commits.map(({sha, subject, author}) => (
          <li key={sha} class="cell-row row">
            <Sha sha={sha} />
            <span class="grow">{subject}</span>
            <span class="muted">{author}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Packages({job}: {job: Job}) {
  const packages = packagesOf(job.environments);
  if (packages.length === 0) return null;
  return (
    <Card title="Packages" aside={<span class="muted">{plural(packages.length, 'package')}</span>}>
      <Scroller>
        <table class="data">
          <tbody>
            {packages.map(({name, version, source}, index) => (
              <tr key={index}>
                <th scope="row">{name}</th>
                <td class="mono">{version}</td>
                <td class="muted">{source}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </Card>
  );
}

function Machine({job}: {job: Job}) {
  const queueing = job.queue_milliseconds === null ? null : formatDuration(job.queue_milliseconds);
  const facts = [
    ['Cell', job.cell],
    ['Agent', job.agent],
    ['Platform', job.platform],
    ['Isolation', job.isolation],
    ['GPUs', describeGpus(job.gpus)],
    ['GPU driver', job.gpus[0]?.driver],
    ...Object.entries(job.versions).map(([name, version]) => [sentence(name), version]),
    ['Not reused', job.not_reused],
    ['Queued for', queueing],
    ['Deploys to', job.environment],
    ...Object.entries(job.outputs).map(([name, value]) => [`Output ${name}`, value]),
  ];
  return (
    <Card title="Where it ran">
      <dl class="padded">
        {facts.flatMap(([name, value]) =>
          value ? [<dt key={name}>{name}</dt>, <dd key={`${name ?? ''}:`}>{value}</dd>] : [],
        )}
      </dl>
    </Card>
  );
}

export const Details = ({run, job}: Props) => (
  <Loaded resource={useApi<Circumstances>(`/runs/${run.id}/jobs/${job.serial}/circumstances`)}>
    {(facts) => (
      <>
        <Card title="Reproduce it locally">
          <Command text={facts.command} />
        </Card>
        <SinceLastPass run={run} facts={facts} />
        <Bisect run={run} job={job} />
        <Resume run={run} job={job} />
        <Machine job={job} />
        <Packages job={job} />
      </>
    )}
  </Loaded>
);
