import type {Queue} from '../api/types';
import {numberOf, originOf} from '../runs/describe';
import {cellLink, runLink} from '../shell/location';
import {formatCount, plural, sentence} from '../ui/format';
import {Card, Scroller} from '../ui/layout';
import {Elapsed} from '../ui/time';

function RunRows({entry: {run, jobs, total}}: {entry: Queue['runs'][number]}) {
  const link = (
    <a href={runLink(run.id)}>
      {originOf(run)} · {numberOf(run)}
    </a>
  );
  return (
    <tbody>
      {run.reason && (
        <tr>
          <td>{link}</td>
          <td class="muted">the whole run</td>
          <td class="wraps">{sentence(run.reason)}</td>
          <td class="number">
            <Elapsed from={run.started_at} to={null} />
          </td>
        </tr>
      )}
      {jobs.map(({serial, name, reason, queued_at}) => (
        <tr key={serial}>
          <td>{link}</td>
          <td>
            <a href={cellLink(run.id, serial)}>{name}</a>
          </td>
          <td class="wraps">{reason && sentence(reason)}</td>
          <td class="number">
            <Elapsed from={queued_at} to={null} />
          </td>
        </tr>
      ))}
      {total > jobs.length && (
        <tr>
          <td>{link}</td>
          <td class="muted" colSpan={3}>
            and {formatCount(total - jobs.length)} more
          </td>
        </tr>
      )}
    </tbody>
  );
}

export const QueueCard = ({queue}: {queue: Queue}) => (
  <Card title="Queue" aside={<span class="muted">{plural(queue.total, 'job')} waiting</span>}>
    {queue.runs.length === 0 ? (
      <p class="padded muted">Nothing is waiting.</p>
    ) : (
      <Scroller>
        <table class="data queue">
          <thead>
            <tr>
              <th>Run</th>
              <th>Job</th>
              <th>Reason</th>
              <th class="number">Waiting</th>
            </tr>
          </thead>
          {queue.runs.map((entry) => (
            <RunRows key={entry.run.id} entry={entry} />
          ))}
        </table>
      </Scroller>
    )}
  </Card>
);
