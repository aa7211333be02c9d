// The workflow and the ref that a repository's forms are about, which are kept in the address.

import {useApi} from '../api/resource';
import type {Workflow, WorkflowList} from '../api/types';
import {changedQuery, navigate, parameter} from '../shell/location';
import {fileName, shortRef} from '../ui/format';

export const useWorkflows = (repository: string) =>
  useApi<WorkflowList>(`/repos/${repository}/workflows`, {ref: parameter('ref')});

export const chosenWorkflow = (workflows: Workflow[]) =>
  workflows.find(({path}) => fileName(path) === parameter('workflow')) ?? workflows[0];

export function WorkflowChoice({workflows, list}: {workflows: Workflow[]; list: WorkflowList}) {
  const choose = (name: string) => (event: {currentTarget: HTMLSelectElement}) => {
    navigate(changedQuery({[name]: event.currentTarget.value}));
  };
  return (
    <div class="field-row">
      <label class="field">
        Workflow
        <select value={fileName(chosenWorkflow(workflows)?.path ?? '')} onChange={choose('workflow')}>
          {workflows.map(({path, name}) => (
            <option key={path} value={fileName(path)}>
              {name ? `${name} (${fileName(path)})` : fileName(path)}
            </option>
          ))}
        </select>
      </label>
      <label class="field">
        Branch or tag
        <select value={list.ref} onChange={choose('ref')}>
          {list.refs.map((ref) => (
            <option key={ref} value={ref}>
              {shortRef(ref)}
              {ref.startsWith('refs/tags/') && ' (tag)'}
            </option>
          ))}
        </select>
      </label>
    </div>
  );
}
