// Which of a log's lines are shown, given the steps and groups that are folded.

import type {LogOutline} from '../api/types';

export interface Section {
  kind: 'step' | 'group';
  text: string;
  /** Its heading, and the line after its last. */
  line: number;
  end: number;
  /** The first line in it that is an error. */
  error?: number;
}

/** In the order of their headings. As on GitHub, groups do not nest. */
export function sectionsOf({marks, end}: LogOutline): Section[] {
  const sections: Section[] = [];
  const open: Partial<Record<Section['kind'], Section>> = {};
  const close = (kind: Section['kind'], line: number) => {
    const section = open[kind];
    if (section) section.end = line;
    open[kind] = undefined;
  };
  for (const {kind, line, text} of marks) {
    if (kind === 'error') {
      for (const section of [open.step, open.group]) if (section) section.error ??= line;
      continue;
    }
    close('group', line);
    if (kind === 'step') close('step', line);
    if (kind !== 'endgroup') sections.push((open[kind] = {kind, text, line, end}));
  }
  return sections;
}

/** Lines that are shown one after another, from the row `row` on. */
interface Stretch {
  line: number;
  row: number;
}

export class Rows {
  readonly count: number;
  private readonly stretches: Stretch[] = [];

  constructor({first, end, marks}: LogOutline, folded: Section[]) {
    const hidden = [
      ...folded.map((section) => ({from: section.line + 1, to: section.end})),
      ...marks.filter(({kind}) => kind === 'endgroup').map(({line}) => ({from: line, to: line + 1})),
      {from: end, to: end},
    ].sort((a, b) => a.from - b.from);
    let [line, row] = [first, 0];
    for (const {from, to} of hidden) {
      if (from > line) {
        this.stretches.push({line, row});
        row += from - line;
      }
      line = Math.max(line, to);
    }
    this.count = row;
  }

  lineAt(row: number): number {
    const stretch = this.stretches.findLast((each) => each.row <= row) ?? {line: 0, row: 0};
    return stretch.line + row - stretch.row;
  }

  /** For a hidden line, the row before it. */
  rowOf(line: number): number {
    const index = this.stretches.findLastIndex((each) => each.line <= line);
    const stretch = this.stretches[index];
    return stretch
      ? Math.min(stretch.row + line - stretch.line, (this.stretches[index + 1]?.row ?? this.count) - 1)
      : 0;
  }
}
