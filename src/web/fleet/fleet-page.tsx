import {always, useApi} from '../api/resource';
import {hasRole} from '../api/session';
import type {AgentList, Queue} from '../api/types';
import {AddAgent} from '../runs/welcome';
import {plural} from '../ui/format';
import {Card} from '../ui/layout';
import {Loaded} from '../ui/loaded';
import {useTitle} from '../ui/title';
import {AgentCard} from './agent-card';
import {QueueCard} from './queue';

export function FleetPage() {
  useTitle('Fleet');
  const fleet = useApi<AgentList>('/agents', {}, {follows: 'any', polls: always});
  const queue = useApi<Queue>('/queue', {}, {follows: 'any', polls: always});
  return (
    <Loaded resource={fleet}>
      {({agents}) => (
        <>
          <div class="heading cluster">
            <h1>Fleet</h1>
            <p class="facts">
              <span>{plural(agents.length, 'agent')}</span>
              <span>{plural(agents.flatMap(({gpus}) => gpus).length, 'GPU')}</span>
              <span>{plural(agents.flatMap(({jobs}) => jobs).length, 'job')} running</span>
            </p>
          </div>
          <div class="agents">
            {agents
              .toSorted((a, b) => a.name.localeCompare(b.name))
              .map((agent) => (
                <AgentCard key={agent.id} agent={agent} />
              ))}
          </div>
          {queue.data && <QueueCard queue={queue.data} />}
          {(hasRole('admin') || agents.length === 0) && (
            <Card title="Add an agent">
              <div class="padded stack">
                <AddAgent />
              </div>
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}
