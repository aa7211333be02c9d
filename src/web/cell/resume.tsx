import {StepForward} from 'lucide-preact';

import {hasRole} from '../api/session';
import type {Job, Run} from '../api/types';
import {rerun} from '../run/controls';
import {onSubmit, SubmitButton, useAction} from '../ui/actions';
import {Card} from '../ui/layout';

const isInWorkflow = (name: string) => !/^(Pre |Post |Collect reports$)/.test(name);

/** For a cell of a working tree that was run with `--resume`, and so has saved its states. */
export function Resume({run, job}: {run: Run; job: Job}) {
  const action = useAction();
  const hasStates = job.resumed_from !== null || job.resume_reason !== null;
  if (!hasStates || run.repository === null || run.status !== 'completed' || !hasRole('developer', run.repository))
    return null;
  // Steps with one name and no id are one choice, which means the first of them.
  const choices = new Map(job.steps.filter(({name}) => isInWorkflow(name)).map(({id, name}) => [id ?? name, name]));
  const resume = onSubmit(action, (field) => rerun(run, {cells: [job.cell], resume: true, from: field('from')}));
  return (
    <Card title="Resume it">
      <form class="padded stack narrow" onSubmit={resume}>
        <label class="field">
          From the step
          <select name="from">
            <option value="">The first that has to run again</option>
            {[...choices].map(([value, name]) => (
              <option key={value} value={value}>
                {name}
              </option>
            ))}
          </select>
          <small class="muted">The new run has the same files as this one, and is partial.</small>
        </label>
        <div class="controls">
          <SubmitButton action={action}>
            <StepForward /> Resume
          </SubmitButton>
        </div>
      </form>
    </Card>
  );
}
