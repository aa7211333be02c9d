import type {ComponentChildren} from 'preact';
import {useLayoutEffect, useRef} from 'preact/hooks';

import {useRedraw} from '../ui/redraw';
import {useSize} from '../ui/size';

/** As in the style sheet. */
const rowHeight = 20;
const spareRows = 15;
/** Browsers cap an element's height, so that of a longer list is a window, which moves before its edge is reached. */
const windowHeight = 8_000_000;
const windowMargin = 20_000;

/** Where to scroll, each time that it is a new object. The row Infinity is the end, which it then stays at. */
export interface Goal {
  row: number;
  /** How far down the view the row goes, from 0 to 1. */
  depth: number;
}

interface Props {
  count: number;
  goal: Goal;
  label: string;
  children: (row: number) => ComponentChildren;
}

/** Draws only the rows that are in view. */
export function VirtualRows({count, goal, label, children}: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const {height} = useSize(frame);
  const redraw = useRedraw();
  /** In pixels from the first row: the top of the view, and that of the window. */
  const view = useRef<{top: number; base: number; goal?: Goal; mustScroll?: boolean}>({top: 0, base: 0}).current;

  const total = count * rowHeight;
  const lastTop = Math.max(0, total - height);
  if (height > 0 && view.goal !== goal)
    Object.assign(view, {goal, top: Math.max(0, goal.row * rowHeight - height * goal.depth), mustScroll: true});
  const top = Math.min(view.top, lastTop);
  const lastBase = Math.max(0, total - windowHeight);
  if (top < view.base + windowMargin || top > view.base + windowHeight - windowMargin || view.base > lastBase) {
    const base = Math.max(0, Math.min(top - windowHeight / 2, lastBase));
    if (base !== view.base) Object.assign(view, {base, mustScroll: true});
  }
  useLayoutEffect(() => {
    if (frame.current && (view.mustScroll || view.top === Infinity)) frame.current.scrollTop = top - view.base;
    view.mustScroll = false;
  });

  const onScroll = () => {
    const scrolled = view.base + (frame.current?.scrollTop ?? 0);
    view.top = scrolled >= lastTop - 2 ? Infinity : scrolled;
    redraw();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'Home' && event.key !== 'End') return;
    event.preventDefault();
    Object.assign(view, {top: event.key === 'Home' ? 0 : Infinity, mustScroll: true});
    redraw();
  };
  // Or unfolding a row would push it out of a view that stays at the end.
  const holdStill = ({target}: MouseEvent) => {
    if (target instanceof Element && target.closest('button')) view.top = top;
  };

  const first = Math.max(0, Math.floor(top / rowHeight) - spareRows);
  const end = height === 0 ? first : Math.min(count, Math.ceil((top + height) / rowHeight) + spareRows);
  return (
    <div
      class="log-frame"
      ref={frame}
      tabIndex={0}
      role="region"
      aria-label={label}
      onScroll={onScroll}
      onKeyDown={onKeyDown}
      onClickCapture={holdStill}
    >
      <div style={{height: Math.min(total, windowHeight)}} />
      <div class="log-rows" style={{top: first * rowHeight - view.base}}>
        {Array.from({length: end - first}, (_, index) => children(first + index))}
      </div>
    </div>
  );
}
