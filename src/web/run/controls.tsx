import {Ban, RotateCw} from 'lucide-preact';

import {send} from '../api/client';
import {hasRole} from '../api/session';
import type {Run} from '../api/types';
import {navigate, runLink} from '../shell/location';
import {ActionButton} from '../ui/actions';
import type {RunModel} from './model';

/** A local run is repeated on its own machine. */
export const mayRerun = (run: Run) => hasRole('developer') && run.status === 'completed' && run.repository !== null;

export async function rerun(run: Run, choice: {failed?: true; cells?: string[]}): Promise<void> {
  navigate(runLink((await send<Run>('POST', `/runs/${run.id}/rerun`, choice)).id));
}

export const CancelButton = ({run}: {run: Run}) =>
  hasRole('developer') && run.status !== 'completed' ? (
    <ActionButton class="danger" act={() => send('POST', `/runs/${run.id}/cancel`)}>
      <Ban /> Cancel run
    </ActionButton>
  ) : null;

export const RunControls = ({model: {run}}: {model: RunModel}) => (
  <div class="controls">
    <CancelButton run={run} />
    {mayRerun(run) && (
      <ActionButton act={() => rerun(run, {})}>
        <RotateCw /> Rerun all
      </ActionButton>
    )}
    {mayRerun(run) && run.conclusion !== 'success' && run.conclusion !== 'skipped' && (
      <ActionButton class="primary" act={() => rerun(run, {failed: true})}>
        <RotateCw /> Rerun failed
      </ActionButton>
    )}
  </div>
);
