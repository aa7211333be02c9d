// Lays a matrix's cells out in rows and columns. Only the combinations of values that occur get a row or a column.

import type {Cell} from './model';

export interface Axis {
  name: string;
  /** In the matrix's order; null stands for cells that lack the axis. */
  values: (string | null)[];
  /** For each cell, the place of its value. */
  places: number[];
}

export interface Side {
  axes: Axis[];
  /** For each row or column, the place of its value on each axis. */
  lines: number[][];
  lineOfCell: number[];
}

export interface Pivot {
  rows: Side;
  columns: Side;
}

export function axesOf(cells: Cell[]): Axis[] {
  const found = new Map<string, {placeOf: Map<string | null, number>; places: number[]}>();
  cells.forEach((cell, index) => {
    for (const [name, value] of cell.axes) {
      let axis = found.get(name);
      if (!axis) found.set(name, (axis = {placeOf: new Map(), places: new Array<number>(cells.length).fill(-1)}));
      let place = axis.placeOf.get(value);
      if (place === undefined) axis.placeOf.set(value, (place = axis.placeOf.size));
      axis.places[index] = place;
    }
  });
  return [...found].map(([name, {placeOf, places}]) =>
    places.includes(-1)
      ? {name, values: [...placeOf.keys(), null], places: places.map((place) => (place < 0 ? placeOf.size : place))}
      : {name, values: [...placeOf.keys()], places},
  );
}

function sideOf(axes: Axis[], cellCount: number): Side {
  // Ranking after each axis keeps the numbers small, however many axes there are.
  let lineOfCell = new Array<number>(cellCount).fill(0);
  for (const {values, places} of axes) {
    const codes = lineOfCell.map((line, cell) => line * values.length + (places[cell] ?? 0));
    const ranks = new Map([...new Set(codes)].sort((a, b) => a - b).map((code, rank) => [code, rank]));
    lineOfCell = codes.map((code) => ranks.get(code) ?? 0);
  }
  const lines: number[][] = [];
  lineOfCell.forEach((line, cell) => (lines[line] ??= axes.map(({places}) => places[cell] ?? 0)));
  return {axes, lines, lineOfCell};
}

export function pivotOf(axes: Axis[], columnNames: string[], cellCount: number): Pivot {
  const isColumn = (axis: Axis) => columnNames.includes(axis.name);
  return {
    rows: sideOf(
      axes.filter((axis) => !isColumn(axis)),
      cellCount,
    ),
    columns: sideOf(axes.filter(isColumn), cellCount),
  };
}

/** The last axes that all cells have, for as long as the grid gets no wider than it is high, or than a page. */
export function defaultColumns(axes: Axis[], cellCount: number): string[] {
  const widest = Math.max(8, Math.sqrt(cellCount) * 1.5);
  const common = axes.filter(({values}) => values.length > 1 && !values.includes(null));
  const names: string[] = [];
  let width = 1;
  for (const axis of common.slice(common.length > 1 ? 1 : 0).reverse()) {
    if (width * axis.values.length > widest) continue;
    width *= axis.values.length;
    names.push(axis.name);
  }
  return names;
}

export interface Span {
  start: number;
  length: number;
  text: string;
}

/** The headers of one axis: runs of lines that agree on it and on the axes before it. */
export function spansOf({axes, lines}: Side, level: number): Span[] {
  const spans: Span[] = [];
  lines.forEach((line, start) => {
    const last = spans.at(-1);
    const goesOn = lines[start - 1]?.every((place, axis) => axis > level || place === line[axis]);
    if (last && goesOn) last.length += 1;
    else spans.push({start, length: 1, text: axes[level]?.values[line[level] ?? 0] ?? '–'});
  });
  return spans;
}

export const describeAxes = (cell: Cell) => cell.axes.map(([name, value]) => `${name}=${value}`).join(', ');
