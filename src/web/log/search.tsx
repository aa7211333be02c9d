import {ChevronDown, ChevronUp} from 'lucide-preact';
import {useEffect, useRef, useState} from 'preact/hooks';

import {get} from '../api/client';
import type {LogMatches, LogOutline} from '../api/types';
import {changedQuery, navigate} from '../shell/location';
import {IconButton} from '../ui/actions';
import {formatCount} from '../ui/format';

const typingMilliseconds = 250;

interface Props {
  path: string;
  outline: LogOutline;
  sought: string;
  onFind: (line: number) => void;
}

/** The server searches the whole log. `/` goes to the field, and Enter to the next line. */
export function Search({path, outline, sought, onFind}: Props) {
  const field = useRef<HTMLInputElement>(null);
  const [found, setFound] = useState<LogMatches & {current: number; size: number}>();
  const latest = useRef({sought, outline, onFind});
  latest.current = {sought, outline, onFind};

  const go = (matches: LogMatches, size: number, index: number) => {
    const current = (index + matches.lines.length) % Math.max(matches.lines.length, 1);
    setFound({...matches, size, current});
    const line = matches.lines[current];
    if (line !== undefined) latest.current.onFind(line);
  };
  const search = (index: number) => {
    const {first, end, size} = latest.current.outline;
    get<LogMatches>(`${path}/search`, {text: sought, first, end}).then(
      (matches) => {
        if (latest.current.sought === sought) go(matches, size, index);
      },
      () => {
        setFound(undefined);
      },
    );
  };
  const step = (by: number) => {
    if (found?.size === outline.size) go(found, found.size, found.current + by);
    else if (sought) search(found ? found.current + by : 0);
  };

  useEffect(() => {
    setFound(undefined);
    const timer = sought ? setTimeout(search, typingMilliseconds, 0) : undefined;
    return () => {
      clearTimeout(timer);
    };
  }, [sought]);
  useEffect(() => {
    const focus = (event: KeyboardEvent) => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      field.current?.focus();
    };
    document.addEventListener('keydown', focus);
    return () => {
      document.removeEventListener('keydown', focus);
    };
  }, []);

  const stepper = (by: number, label: string) => (
    <IconButton label={label} Icon={by < 0 ? ChevronUp : ChevronDown} onClick={() => step(by)} />
  );
  return (
    <div class="log-search row grow" role="search">
      <input
        ref={field}
        type="search"
        placeholder="Search the log"
        aria-label="Search the log"
        value={sought}
        onInput={(event) => {
          navigate(changedQuery({search: event.currentTarget.value}), {replace: true});
        }}
        onKeyDown={(event) => {
          if (event.key === 'Enter') step(event.shiftKey ? -1 : 1);
        }}
      />
      <span class="muted" role="status">
        {found && (found.total === 0 ? 'No match' : `${formatCount(found.current + 1)} of ${formatCount(found.total)}`)}
        {found && found.total > found.lines.length && `, the first ${formatCount(found.lines.length)} reachable`}
      </span>
      {Boolean(found?.total) && [stepper(-1, 'Previous match'), stepper(1, 'Next match')]}
    </div>
  );
}
