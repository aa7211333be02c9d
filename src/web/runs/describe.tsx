import {GitBranch, GitCommitHorizontal, GitPullRequest, Tag} from 'lucide-preact';

import type {Run} from '../api/types';
import {fileName, shortRef, shortSha} from '../ui/format';

export const titleOf = (run: Run) => run.title ?? run.subject ?? run.workflow;
export const originOf = (run: Run) => run.repository ?? fileName(run.directory);
export const numberOf = (run: Run) => `${run.workflow} #${run.number}${run.attempt > 1 ? `.${run.attempt}` : ''}`;

export function Ref({name}: {name: string}) {
  const Icon = name.startsWith('refs/pull/') ? GitPullRequest : name.startsWith('refs/tags/') ? Tag : GitBranch;
  return name ? (
    <span class="ref" title={name}>
      <Icon />
      <span>{shortRef(name)}</span>
    </span>
  ) : null;
}

/** A folder with no commit has zeros. */
export const Sha = ({sha}: {sha: string}) =>
  /[^0]/.test(sha) ? (
    <span class="sha" title={sha}>
      <GitCommitHorizontal />
      {shortSha(sha)}
    </span>
  ) : null;

export function Source({run}: {run: Run}) {
  if (run.repository === null) return <span class="tag">local</span>;
  return run.trust === 'member' ? null : <span class="tag">{run.trust === 'fork' ? 'fork' : 'working tree'}</span>;
}
