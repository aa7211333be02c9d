// The workflow and the ref that a repository's forms are about, which are kept in the address.

import {useApi} from '../api/resource';
import type {Workflow, WorkflowList} from '../api/types';
import {parameter} from '../shell/location';
import {fileName, shortRef} from '../ui/format';
import {QuerySelect} from '../ui/query-select';

export const useWorkflows = (repository: string) =>
  useApi<WorkflowList>(`/repos/${repository}/workflows`, {ref: parameter('ref')});

export const chosenWorkflow = (workflows: Workflow[]) =>
  workflows.find(({path}) => fileName(path) === parameter('workflow')) ?? workflows[0];

export function WorkflowChoice({workflows, list}: {workflows: Workflow[]; list: WorkflowList}) {
  const files = workflows.map(({path, name}) => ({
    value: fileName(path),
    text: name ? `${name} (${fileName(path)})` : fileName(path),
  }));
  const refs = list.refs.map((ref) => ({
    value: ref,
    text: shortRef(ref) + (ref.startsWith('refs/tags/') ? ' (tag)' : ''),
  }));
  return (
    <div class="field-row">
      <label class="field">
        Workflow
        <QuerySelect name="workflow" value={fileName(chosenWorkflow(workflows)?.path ?? '')} options={files} />
      </label>
      <label class="field">
        Branch or tag
        <QuerySelect name="ref" value={list.ref} options={refs} />
      </label>
    </div>
  );
}
