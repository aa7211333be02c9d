import {Ban, OctagonX, RotateCw} from 'lucide-preact';

import {send} from '../api/client';
import {hasRole} from '../api/session';
import type {Run} from '../api/types';
import {navigate, runLink} from '../shell/location';
import {ActionButton} from '../ui/actions';
import {Notice} from '../ui/layout';
import type {RunModel} from './model';

interface RerunChoice {
  failed?: true;
  cells?: string[];
  resume?: true;
  from?: string;
}

export const rerun = async (run: Run, choice: RerunChoice) =>
  navigate(runLink((await send<Run>('POST', `/runs/${run.id}/rerun`, choice)).id));

/** A local run is repeated on its own machine. */
export function RerunButton({run, text, ...choice}: {run: Run; text: string} & RerunChoice) {
  if (!hasRole('developer', run.repository) || run.status !== 'completed' || run.repository === null) return null;
  return (
    <ActionButton class={choice.failed && 'primary'} act={() => rerun(run, choice)}>
      <RotateCw /> {text}
    </ActionButton>
  );
}

export function CancelButton({run}: {run: Run}) {
  if (!hasRole('developer', run.repository) || run.status === 'completed' || run.cancelling?.is_forced) return null;
  const cancel = (force: boolean) => () => send('POST', `/runs/${run.id}/cancel`, {force});
  return run.cancelling ? (
    <ActionButton
      key="force"
      class="danger"
      act={cancel(true)}
      question="Stop its jobs at once? Their clean-up steps will not run."
    >
      <OctagonX /> Force stop
    </ActionButton>
  ) : (
    <ActionButton key="cancel" class="danger" act={cancel(false)}>
      <Ban /> Cancel run
    </ActionButton>
  );
}

export const CancellingNotice = ({run: {cancelling}}: {run: Run}) =>
  cancelling && (
    <Notice tone="warning">
      This run is being cancelled{cancelling.reason && ` (${cancelling.reason})`}.{' '}
      {cancelling.is_forced ? 'Its jobs are being stopped at once.' : 'It ends when its jobs have cleaned up.'}
    </Notice>
  );

export const RunControls = ({model: {run}}: {model: RunModel}) => (
  <div class="controls">
    <CancelButton run={run} />
    <RerunButton run={run} text="Rerun all" />
    {run.conclusion !== 'success' && run.conclusion !== 'skipped' && (
      <RerunButton run={run} text="Rerun failed" failed />
    )}
  </div>
);
