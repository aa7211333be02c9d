import type {ComponentChildren} from 'preact';

import {always, useApi} from '../api/resource';
import type {AgentList, RepositoryList} from '../api/types';
import {absolute, repositoryLink, withQuery} from '../shell/location';
import {Command} from '../ui/command';
import {plural} from '../ui/format';
import {StateIcon} from '../ui/state';

export const AddRepository = () => (
  <Command text="ciorch repo add OWNER/NAME --url https://github.com/OWNER/NAME.git --forge github" />
);

export const AddAgent = () => (
  <>
    <p class="muted">On the server, make a token for the machine. Then join with it there.</p>
    <Command text="ciorch token create --role agent --name gpu1" />
    <Command text={`CIORCH_TOKEN=… ciorch agent --server ${absolute(withQuery('/')).slice(0, -1)}`} />
  </>
);

interface TaskProps {
  number: number;
  title: string;
  /** What there is already; empty for nothing. */
  done: string;
  children: ComponentChildren;
}

const Task = ({number, title, done, children}: TaskProps) => (
  <li class="task">
    {done ? <StateIcon state="success" /> : <span class="task-number">{number}</span>}
    <div class="stack">
      <h2>
        {title} {done && <span class="tag">{done}</span>}
      </h2>
      {children}
    </div>
  </li>
);

export function Welcome() {
  const repositories = useApi<RepositoryList>('/repos', {}, {polls: always}).data?.repositories ?? [];
  const agents = useApi<AgentList>('/agents', {}, {polls: always}).data?.agents ?? [];
  const [first] = repositories;
  return (
    <div class="welcome stack">
      <h1>Welcome to ciorch</h1>
      <p class="muted">Nothing has run yet. Runs appear here as soon as they start.</p>
      <ol class="card rows">
        <Task number={1} title="Add a repository" done={first?.name ?? ''}>
          <p class="muted">On the server. It finds pushes by polling, or by a webhook if you give it a secret.</p>
          <AddRepository />
        </Task>
        <Task number={2} title="Add an agent" done={agents.length > 0 ? plural(agents.length, 'agent') : ''}>
          <AddAgent />
        </Task>
        <Task number={3} title="Start a run" done="">
          <p class="muted">
            Push a commit with a workflow in <code>.github/workflows</code>, or{' '}
            {first ? <a href={repositoryLink(first.name, 'dispatch')}>dispatch one</a> : 'dispatch one'}. Local runs on
            the server's machine show here too.
          </p>
          <Command text="ciorch run" />
        </Task>
      </ol>
    </div>
  );
}
