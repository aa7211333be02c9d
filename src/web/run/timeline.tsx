import {ticks} from 'd3-array';
import {Zap} from 'lucide-preact';
import {useMemo} from 'preact/hooks';

import {useApi} from '../api/resource';
import type {Job, JobList} from '../api/types';
import {cellLink, parameter} from '../shell/location';
import {formatCount, formatDuration, formatRoundDuration} from '../ui/format';
import {Card, Empty, Scroller} from '../ui/layout';
import {PageLink} from '../ui/paging';
import {StateIcon, stateOf, wordFor} from '../ui/state';
import {Elapsed, now, timeOf} from '../ui/time';
import {criticalPath} from './critical-path';
import type {Cell, RunModel} from './model';

const rowsAtOnce = 50;

interface Stretch {
  kind: string;
  text: string;
  from: number;
  /** 0 while it lasts. */
  to: number;
}

function stretchesOf(cell: Cell, job: Job | undefined): Stretch[] {
  const queueing = {kind: 'queueing', text: 'Queued', from: cell.queuedAt, to: cell.startedAt};
  if (!job) return [queueing, {kind: `step ${cell.state}`, text: cell.name, from: cell.startedAt, to: cell.finishedAt}];
  const steps = job.steps.filter(({conclusion}) => conclusion !== 'skipped');
  const firstStep = timeOf(steps[0]?.started_at ?? job.finished_at);
  return [
    ...job.attempts.map(({attempt, started_at, finished_at}) => ({
      kind: 'step cancelled',
      text: `Attempt ${attempt}`,
      from: timeOf(started_at),
      to: timeOf(finished_at),
    })),
    queueing,
    {kind: 'provisioning', text: 'Provisioning', from: cell.startedAt, to: firstStep},
    ...steps.map((step) => ({
      kind: `step ${stateOf(step)}`,
      text: `${step.name} (${wordFor(stateOf(step))})`,
      from: timeOf(step.started_at),
      to: timeOf(step.finished_at),
    })),
  ].filter(({from}) => from > 0);
}

/** Round times, in the largest unit that suits. */
function ticksOf(length: number): number[] {
  const unit = [3_600_000, 60_000].find((each) => length > 4 * each) ?? 1000;
  return ticks(0, length / unit, 6).map((tick) => tick * unit);
}

export function Timeline({model: {run, cells}}: {model: RunModel}) {
  const started = useMemo(
    () => cells.filter((cell) => cell.startedAt > 0 && !cell.isKept).sort((a, b) => a.startedAt - b.startedAt),
    [cells],
  );
  const critical = useMemo(() => criticalPath(run.outline, started), [started]);
  const offset = Number(parameter('from')) || 0;
  const shown = started.filter((cell, index) => critical.has(cell) || (index >= offset && index < offset + rowsAtOnce));
  const serials = shown.map(({serial}) => serial).join(',');
  const jobs = useApi<JobList>(serials ? `/runs/${run.id}/jobs` : null, {serials, limit: 1000}, {follows: run.id});
  if (started.length === 0) return <Empty title="No job has started" />;

  const begin = timeOf(run.started_at);
  const end = timeOf(run.finished_at) || Math.max(now.value, Date.now());
  const share = (milliseconds: number) => `${(100 * milliseconds) / Math.max(end - begin, 1)}%`;
  const legend = (
    <span class="legend caption">
      <span>
        <i class="stretch queueing" /> queueing
      </span>
      <span>
        <i class="stretch provisioning" /> provisioning
      </span>
      <span>
        <i class="stretch step success" /> steps
      </span>
      <span>
        <Zap class="critical-mark" /> critical path
      </span>
    </span>
  );
  return (
    <>
      <Card title="Timeline" aside={legend}>
        <Scroller>
          <ol class="timeline">
            <li class="timeline-axis" aria-hidden="true">
              <span />
              <span class="track">
                {ticksOf(end - begin).map((tick) => (
                  <span key={tick} style={{left: share(tick)}}>
                    {formatRoundDuration(tick)}
                  </span>
                ))}
              </span>
            </li>
            {shown.map((cell) => (
              <li key={cell.serial} class={critical.has(cell) ? 'critical' : ''}>
                <span class="timeline-name row">
                  <StateIcon state={cell.state} />
                  <a href={cellLink(run.id, cell.serial)} title={cell.name}>
                    {cell.name}
                  </a>
                  {critical.has(cell) && <Zap class="critical-mark" role="img" aria-label="on the critical path" />}
                </span>
                <span class="track">
                  {stretchesOf(
                    cell,
                    jobs.data?.jobs.find(({serial}) => serial === cell.serial),
                  ).map(({kind, text, from, to}, index) => (
                    <i
                      key={index}
                      class={`stretch ${kind}`}
                      title={`${text}: ${formatDuration((to || end) - from)}`}
                      style={{left: share(from - begin), width: share((to || end) - from)}}
                    />
                  ))}
                </span>
                <Elapsed from={cell.startedAt} to={cell.finishedAt} />
              </li>
            ))}
          </ol>
        </Scroller>
      </Card>
      {started.length > rowsAtOnce && (
        <nav class="paging muted" aria-label="Pages">
          Cells {formatCount(offset + 1)} to {formatCount(Math.min(offset + rowsAtOnce, started.length))} of{' '}
          {formatCount(started.length)}, and the critical path
          {offset > 0 && <PageLink text="Earlier" query={{from: Math.max(offset - rowsAtOnce, 0) || null}} />}
          {offset + rowsAtOnce < started.length && <PageLink text="Later" query={{from: offset + rowsAtOnce}} />}
        </nav>
      )}
    </>
  );
}
