import {Play} from 'lucide-preact';

import {send} from '../api/client';
import {useApi} from '../api/resource';
import type {Delivery, EnvironmentList, Input, Repository, WorkflowList} from '../api/types';
import {navigate, repositoryLink, runLink} from '../shell/location';
import {Failure, type FieldReader, onSubmit, useAction} from '../ui/actions';
import {Card, Notice} from '../ui/layout';
import {Loaded} from '../ui/loaded';
import {chosenWorkflow, useWorkflows, WorkflowChoice} from './workflow-choice';

/** A field that had the name of one of a form's own members would hide that. */
const fieldName = (input: Input) => `input:${input.name}`;

function Field({input, environments}: {input: Input; environments: string[]}) {
  const name = fieldName(input);
  const help = input.description && <small class="muted">{input.description}</small>;
  if (input.type === 'boolean') {
    return (
      <label class="check cluster">
        <input type="checkbox" name={name} defaultChecked={input.default === 'true'} /> {input.name} {help}
      </label>
    );
  }
  const options = input.type === 'choice' ? input.options : input.type === 'environment' ? environments : [];
  return (
    <label class="field">
      <span>
        {input.name} {input.required && <span class="tag">required</span>}
      </span>
      {options.length > 0 ? (
        <select name={name}>
          {[...new Set([...options, input.default])].filter(Boolean).map((option) => (
            <option key={option} value={option} selected={option === input.default}>
              {option}
            </option>
          ))}
        </select>
      ) : (
        <input
          name={name}
          type={input.type === 'number' ? 'number' : 'text'}
          step="any"
          defaultValue={input.default}
          required={input.required}
        />
      )}
      {help}
    </label>
  );
}

function Form({repository, list}: {repository: string; list: WorkflowList}) {
  const action = useAction();
  const environments = useApi<EnvironmentList>(`/repos/${repository}/environments`).data?.environments;
  const workflows = list.workflows.filter(({inputs}) => inputs !== null);
  const workflow = chosenWorkflow(workflows);
  const inputs = workflow?.inputs ?? [];
  const dispatch = async (field: FieldReader) => {
    const given = inputs.flatMap((input): [string, string][] => {
      const text = field(fieldName(input));
      if (input.type === 'number' && text === '') return [];
      return [[input.name, input.type === 'boolean' ? String(text !== '') : text]];
    });
    const body = {workflow: workflow?.path, ref: list.ref, inputs: Object.fromEntries(given)};
    const run = (await send<Delivery>('POST', `/repos/${repository}/dispatches`, body)).workflows[0]?.run;
    navigate(run ? runLink(run) : repositoryLink(repository));
  };
  return (
    <form class="padded stack narrow" onSubmit={onSubmit(action, dispatch)}>
      <WorkflowChoice workflows={workflows} list={list} />
      {list.workflows.map(
        ({path, problem}) =>
          problem && (
            <Notice key={path} tone="warning">
              <pre>{problem}</pre>
            </Notice>
          ),
      )}
      {!workflow && (
        <Notice tone="info">
          No workflow here has <code>on: workflow_dispatch</code>.
        </Notice>
      )}
      {inputs.map((input) => (
        <Field
          key={`${workflow?.path ?? ''} ${input.name}`}
          input={input}
          environments={environments?.map(({name}) => name) ?? []}
        />
      ))}
      <div class="controls">
        <button class="primary" disabled={action.isBusy || !workflow}>
          <Play /> Run workflow
        </button>
        <Failure of={action} />
      </div>
    </form>
  );
}

export const Dispatch = ({repository: {name}}: {repository: Repository}) => (
  <Card title="Run a workflow">
    <Loaded resource={useWorkflows(name)}>{(list) => <Form repository={name} list={list} />}</Loaded>
  </Card>
);
