import {send} from '../api/client';
import {hasRole} from '../api/session';
import type {Approval, Run} from '../api/types';
import {ActionButton} from '../ui/actions';
import {Notice} from '../ui/layout';

/** Each button gives the one approval that its notice names. */
export function ApprovalNotice({run, approval}: {run: Run; approval: Approval}) {
  const isForFork = 'commit' in approval;
  const button = hasRole(isForFork ? 'developer' : 'admin') && (
    <ActionButton class="primary" act={() => send('POST', `/runs/${run.id}/approve`, approval)}>
      Approve
    </ActionButton>
  );
  return isForFork ? (
    <Notice tone="warning" action={button}>
      This run waits for approval of the fork's commit <code>{approval.commit}</code>
    </Notice>
  ) : (
    <Notice tone="info" action={button}>
      <strong>{approval.job}</strong> waits for approval to deploy to <code>{approval.environment}</code>
    </Notice>
  );
}
