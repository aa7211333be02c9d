import {greatest} from 'd3-array';

import type {Run} from '../api/types';
import {type Cell, topJobOf} from './model';

const endOf = (cell: Cell) => cell.finishedAt || Infinity;
const latest = (cells: Cell[]) => greatest(cells, endOf);

/**
 * The chain that decided how long the run took: the cell that ended last, the needed cell that ended last before that
 * one was queued, and so on. The outline does not look into called workflows, so there any earlier job is needed.
 */
export function criticalPath(outline: Run['outline'], cells: Cell[]): Set<Cell> {
  const needsOf = new Map(outline.map(({id, needs}) => [id, needs.map((need) => need.toLowerCase())]));
  const path = new Set<Cell>();
  for (let cell = latest(cells); cell;) {
    path.add(cell);
    const {job, queuedAt} = cell;
    const needs = needsOf.get(topJobOf(job)) ?? [];
    const isNeeded = (other: Cell) =>
      needs.includes(topJobOf(other.job).toLowerCase()) || (other.job !== job && topJobOf(other.job) === topJobOf(job));
    cell = latest(cells.filter((other) => !path.has(other) && endOf(other) <= queuedAt && isNeeded(other)));
  }
  return path;
}
