import {ArrowDownToLine, ArrowUpToLine, ChevronsUpDown, Download} from 'lucide-preact';
import {useEffect, useMemo, useState} from 'preact/hooks';

import {apiUrl} from '../api/client';
import type {LogOutline, Step} from '../api/types';
import {fragment, parameter} from '../shell/location';
import {IconButton} from '../ui/actions';
import {formatSize, plural} from '../ui/format';
import {useRedraw} from '../ui/redraw';
import {Rows, type Section, sectionsOf} from './folding';
import {LineCache} from './line-cache';
import {HeadingRow, TextRow} from './log-row';
import {Search} from './search';
import {StepList} from './step-list';
import {type Goal, VirtualRows} from './virtual-rows';

/** A line to show, whatever it is folded in; Infinity for the end. */
interface Focus {
  line: number;
  depth: number;
  isMarked?: boolean;
}

/** Headings and steps come in the same order, but a skipped step has no heading, and provisioning has no step. */
function matchSteps(sections: Section[], steps: Step[]): Map<Section, Step> {
  const letters = (text: string) => text.replace(/[^\p{L}\p{N}]/gu, '').slice(0, 60);
  const left = steps.filter(({conclusion}) => conclusion !== 'skipped');
  const matches = new Map<Section, Step>();
  for (const section of sections.filter(({kind}) => kind === 'step')) {
    const index = left.findIndex(({name}) => letters(name) === letters(section.text));
    const [step] = index < 0 ? [] : left.splice(index, 1);
    if (step) matches.set(section, step);
  }
  return matches;
}

function linkedLine(): Focus | undefined {
  const [, number] = /^L(\d+)$/.exec(fragment()) ?? [];
  return number ? {line: Number(number) - 1, depth: 0.3, isMarked: true} : undefined;
}

interface Props {
  /** Of the log in the API. */
  path: string;
  fileName: string;
  outline: LogOutline;
  steps: Step[];
  /** Shown while there are no lines. */
  placeholder: string;
}

export function LogView({path, fileName, outline, steps, placeholder}: Props) {
  const redraw = useRedraw();
  const cache = useMemo(() => new LineCache(path, redraw), [path]);
  const sections = useMemo(() => sectionsOf(outline), [outline]);
  const headings = useMemo(() => new Map(sections.map((section) => [section.line, section])), [sections]);
  const stepOf = useMemo(() => matchSteps(sections, steps), [sections, steps]);
  // Only when it opens: a step that fails later folds nothing under the reader's eyes.
  const [failing] = useState(() => sections.find((section) => stepOf.get(section)?.conclusion === 'failure'));
  const failure = (section: Section): Focus => ({line: section.error ?? section.end - 1, depth: 0.8, isMarked: true});
  const [focus, setFocus] = useState<Focus>(
    () => linkedLine() ?? (failing ? failure(failing) : {line: Infinity, depth: 0}),
  );
  const around = ({line}: Focus) =>
    sections.filter((each) => each.line <= line && line < each.end).map((each) => [each.line, true] as const);
  /** By their headings, the sections that were opened or folded on purpose. */
  const [choices, setChoices] = useState(() => new Map<number, boolean>(around(focus)));

  const isOpen = (section: Section) =>
    choices.get(section.line) ??
    (section.kind === 'step' ? !failing : section.error !== undefined || section.end === outline.end);
  const rows = useMemo(
    () =>
      new Rows(
        outline,
        sections.filter((section) => !isOpen(section)),
      ),
    [sections, choices],
  );
  const goal = useMemo<Goal>(
    () => ({row: focus.line === Infinity ? Infinity : rows.rowOf(focus.line), depth: focus.depth}),
    [focus],
  );
  const show = (next: Focus) => {
    setChoices(new Map([...choices, ...around(next)]));
    setFocus(next);
  };
  useEffect(() => {
    const linked = linkedLine();
    if (linked && linked.line !== focus.line) show(linked);
  }, [fragment()]);

  const sought = parameter('search');
  const drawRow = (row: number) => {
    const line = rows.lineAt(row);
    const place = {line, sought, isChosen: focus.isMarked === true && focus.line === line};
    const section = headings.get(line);
    if (!section) return <TextRow key={line} {...place} text={cache.line(line, outline)} />;
    const toggle = () => {
      setChoices(new Map(choices).set(line, !isOpen(section)));
    };
    return (
      <HeadingRow
        key={line}
        {...place}
        section={section}
        step={stepOf.get(section)}
        isOpen={isOpen(section)}
        onToggle={toggle}
      />
    );
  };
  const toggleAll = () => {
    const opens = !sections.every(isOpen);
    setChoices(new Map(sections.map(({line}) => [line, opens])));
  };
  return (
    <div class="log-layout">
      <StepList
        steps={steps}
        stepOf={stepOf}
        sections={sections}
        focusedLine={focus.line}
        onChoose={(section) => {
          show(stepOf.get(section)?.conclusion === 'failure' ? failure(section) : {line: section.line, depth: 0});
        }}
      />
      <div class="log grow">
        <div class="log-tools row">
          <Search
            path={path}
            outline={outline}
            sought={sought}
            onFind={(line) => {
              show({line, depth: 0.4, isMarked: true});
            }}
          />
          <span class="muted log-size">
            {plural(outline.end - outline.first, 'line')}, {formatSize(outline.size)}
          </span>
          <IconButton label="Fold or unfold all" Icon={ChevronsUpDown} onClick={toggleAll} />
          <IconButton
            label="Go to the start"
            Icon={ArrowUpToLine}
            onClick={() => {
              setFocus({line: outline.first, depth: 0});
            }}
          />
          <IconButton
            label="Follow the end"
            Icon={ArrowDownToLine}
            onClick={() => {
              setFocus({line: Infinity, depth: 0});
            }}
          />
          <a
            class="button quiet"
            href={apiUrl(path)}
            download={fileName}
            aria-label="Download the log"
            title="Download the log"
          >
            <Download />
          </a>
        </div>
        {rows.count === 0 && <p class="log-placeholder muted">{placeholder}</p>}
        <VirtualRows count={rows.count} goal={goal} label="Log">
          {drawRow}
        </VirtualRows>
      </div>
    </div>
  );
}
