// Requests that a person makes, and what they are told when one fails.

import type {LucideIcon} from 'lucide-preact';
import type {ComponentChildren, TargetedSubmitEvent} from 'preact';
import {useState} from 'preact/hooks';

import {announceChange} from '../api/changes';
import {sentence} from './format';

export interface Action {
  isBusy: boolean;
  failure: string;
  run: (work: () => Promise<unknown>) => void;
}

/** All that the page shows is loaded again after it. */
export function useAction(): Action {
  const [state, setState] = useState({isBusy: false, failure: ''});
  const run = (work: () => Promise<unknown>) => {
    setState({isBusy: true, failure: ''});
    work().then(
      () => {
        setState({isBusy: false, failure: ''});
        announceChange();
      },
      (error: unknown) => {
        setState({isBusy: false, failure: error instanceof Error ? error.message : String(error)});
      },
    );
  };
  return {...state, run};
}

export const Failure = ({of}: {of: Action}) =>
  of.failure ? (
    <span class="action-failure" role="alert">
      {sentence(of.failure)}
    </span>
  ) : null;

export type FieldReader = (name: string) => string;

export const onSubmit =
  (action: Action, work: (field: FieldReader, form: HTMLFormElement) => Promise<unknown>) =>
  (event: TargetedSubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const form = event.currentTarget;
    const values = new FormData(form);
    action.run(() => work((name) => (values.get(name) as string | null) ?? '', form));
  };

export const IconButton = ({label, Icon, onClick}: {label: string; Icon: LucideIcon; onClick: () => void}) => (
  <button type="button" class="quiet" aria-label={label} title={label} onClick={onClick}>
    <Icon />
  </button>
);

interface ButtonProps {
  act: () => Promise<unknown>;
  children: ComponentChildren;
  class?: string;
  label?: string;
  /** Asked first. */
  question?: string;
}

export function ActionButton({act, children, class: kind, label, question}: ButtonProps) {
  const action = useAction();
  const press = ({detail: clicks}: MouseEvent) => {
    // By the second click of a double click, another button may have moved under the pointer.
    if (clicks > 1) return;
    if (question === undefined || confirm(question)) action.run(act);
  };
  return (
    <>
      <button type="button" class={kind} disabled={action.isBusy} aria-label={label} title={label} onClick={press}>
        {children}
      </button>
      <Failure of={action} />
    </>
  );
}
