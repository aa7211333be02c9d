import {ArrowLeftRight} from 'lucide-preact';
import {useMemo} from 'preact/hooks';

import {cellLink, changedQuery, navigate, parameter} from '../shell/location';
import {Card, Scroller, useFirst} from '../ui/layout';
import {StateGlyph, StateIcon, Tally, wordFor} from '../ui/state';
import {Elapsed} from '../ui/time';
import {HeatMap} from './heat-map';
import {type Cell, isRed, type JobCells, type RunModel} from './model';
import {axesOf, defaultColumns, describeAxes, type Pivot, pivotOf, type Side, spansOf} from './pivot';

/** With more places than this, a grid is painted and not a table. */
const largestTable = 400;
/** With more columns than this, a table has no room for times. */
const widestRoomyTable = 12;
/** Stands in the address for no column axes. */
const none = '-';

export const sectionId = (job: string) => `job-${job.replaceAll('/', '.')}`;

const Tile = ({run, cell}: {run: number; cell: Cell}) => (
  <a
    class={`tile row ${cell.state}`}
    href={cellLink(run, cell.serial)}
    title={`${describeAxes(cell)}: ${wordFor(cell.state)}`}
    aria-label={`${describeAxes(cell)}: ${wordFor(cell.state)}`}
  >
    <StateGlyph state={cell.state} />
    <Elapsed from={cell.startedAt} to={cell.finishedAt} />
  </a>
);

function GridTable({run, cells, pivot: {rows, columns}}: {run: number; cells: Cell[]; pivot: Pivot}) {
  const places = Map.groupBy(cells.entries(), ([index]) => [rows.lineOfCell[index], columns.lineOfCell[index]].join());
  const rowSpans = rows.axes.map((_, level) => new Map(spansOf(rows, level).map((span) => [span.start, span])));
  return (
    <table class={`grid ${columns.lines.length > widestRoomyTable ? 'tight' : ''}`}>
      <thead>
        {columns.axes.map((axis, level) => (
          <tr key={axis.name}>
            <th class="axis" scope="row" colSpan={Math.max(rows.axes.length, 1)}>
              {axis.name}
            </th>
            {spansOf(columns, level).map(({start, length, text}) => (
              <th key={start} scope="col" colSpan={length} title={text}>
                {text}
              </th>
            ))}
          </tr>
        ))}
        <tr>
          {rows.axes.map(({name}) => (
            <th key={name} class="axis row-axis" scope="col">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.lines.map((_, row) => (
          <tr key={row}>
            {rows.axes.length === 0 && <td />}
            {rowSpans.map((spans, level) => {
              const span = spans.get(row);
              return (
                span && (
                  <th key={level} scope="row" rowSpan={span.length} title={span.text}>
                    {span.text}
                  </th>
                )
              );
            })}
            {columns.lines.map((_, column) => (
              <td key={column}>
                {places
                  .get([row, column].join())
                  ?.map(([, cell]) => <Tile key={cell.serial} run={run} cell={cell} />) ?? (
                  <span class="tile row absent" title="not in the matrix" />
                )}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function CellList({run, cells, label, step}: {run: number; cells: Cell[]; label: string; step: number}) {
  const [shown, more] = useFirst(cells, step);
  return (
    <>
      <ul class="rows" aria-label={label}>
        {shown.map((cell) => (
          <li key={cell.serial} class="cell-row row">
            <StateIcon state={cell.state} />
            <a class="stretched grow" href={cellLink(run, cell.serial)}>
              {cell.name}
            </a>
            <Elapsed from={cell.startedAt} to={cell.finishedAt} />
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

function Matrix({run, job: {id, cells, counts}}: {run: number; job: JobCells}) {
  const setting = `columns.${id}`;
  const chosen = parameter(setting);
  // A cell's axes never change.
  const axes = useMemo(() => axesOf(cells), [cells.length]);
  const columnNames = chosen ? chosen.split(',').filter((name) => name !== none) : defaultColumns(axes, cells.length);
  const pivot = useMemo(() => pivotOf(axes, columnNames, cells.length), [axes, chosen]);
  const isTable = Math.max(pivot.rows.lines.length * pivot.columns.lines.length, cells.length) <= largestTable;

  const move = (name: string) => {
    const names = columnNames.includes(name) ? columnNames.filter((each) => each !== name) : [...columnNames, name];
    navigate(changedQuery({[setting]: names.join(',') || none}));
  };
  const chips = (title: string, side: Side, other: string) => (
    <span class="axis-choice cluster" role="group" aria-label={title}>
      <span class="muted">{title}</span>
      {side.axes.length === 0 && <span class="muted">–</span>}
      {side.axes.map(({name}) => (
        <button
          key={name}
          class="chip"
          title={`Move ${name} to the ${other}`}
          onClick={() => {
            move(name);
          }}
        >
          {name} <ArrowLeftRight class="muted" />
        </button>
      ))}
    </span>
  );
  const choice = (
    <>
      <Tally counts={counts} />
      <span class="axis-choices cluster">
        {chips('Rows', pivot.rows, 'columns')}
        {chips('Columns', pivot.columns, 'rows')}
      </span>
    </>
  );
  return (
    <Card title={id} id={sectionId(id)} aside={choice}>
      {isTable ? (
        <Scroller>
          <GridTable run={run} cells={cells} pivot={pivot} />
        </Scroller>
      ) : (
        <>
          <HeatMap run={run} cells={cells} pivot={pivot} />
          <CellList run={run} cells={cells.filter(isRed)} label="Failed cells" step={5} />
        </>
      )}
    </Card>
  );
}

export function Matrices({model: {run, jobs}}: {model: RunModel}) {
  const isMatrix = ({cells}: JobCells) => cells.length > 1;
  const hasFailed = (some: JobCells[]) => Number(some.some(({counts}) => counts.failure));
  const single = jobs.filter((job) => !isMatrix(job));
  const cards = jobs
    .filter(isMatrix)
    .map((job) => ({jobs: [job], card: <Matrix key={job.id} run={run.id} job={job} />}));
  if (single.length > 0) {
    const list = <CellList run={run.id} cells={single.flatMap(({cells}) => cells)} label="Single jobs" step={100} />;
    cards.push({
      jobs: single,
      card: (
        <Card key="" title="Single jobs">
          {list}
        </Card>
      ),
    });
  }
  // Failures come first, but not while it runs, when the page would jump.
  if (run.status === 'completed') cards.sort((a, b) => hasFailed(b.jobs) - hasFailed(a.jobs));
  return <>{cards.map(({card}) => card)}</>;
}
