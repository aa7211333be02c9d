import {Minus, Play} from 'lucide-preact';

import {always, useApi} from '../api/resource';
import type {Delivery, DeliveryList, Repository} from '../api/types';
import {parameter, runLink} from '../shell/location';
import {Command} from '../ui/command';
import {fileName, sentence} from '../ui/format';
import {Card, Empty} from '../ui/layout';
import {Loaded} from '../ui/loaded';
import {Paging} from '../ui/paging';
import {Ago} from '../ui/time';

const Row = ({delivery}: {delivery: Delivery}) => (
  <li class="delivery">
    <p class="facts">
      <strong>{delivery.event}</strong>
      <span class="tag">{delivery.source}</span>
      {delivery.status === 'pending' && <span class="tag warning">pending</span>}
      <span class="grow">{delivery.subject}</span>
      <Ago time={delivery.received_at} />
    </p>
    {delivery.reason && <p class="muted">{sentence(delivery.reason)}</p>}
    {delivery.workflows.map(({path, run, reason}) => (
      <p key={path} class={`outcome ${run === null ? 'muted' : ''}`}>
        {run === null ? <Minus /> : <Play />}
        <code title={path}>{fileName(path)}</code>
        <span>
          {run === null ? 'no run' : <a href={runLink(run)}>run {run}</a>}: {reason}
        </span>
      </p>
    ))}
  </li>
);

export function Deliveries({repository}: {repository: Repository}) {
  const before = parameter('before');
  const list = useApi<DeliveryList>(`/repos/${repository.name}/deliveries`, {before, limit: 20}, {polls: always});
  return (
    <Loaded resource={list}>
      {({deliveries, next}) => (
        <>
          <div class="card">
            {deliveries.length === 0 && <Empty title="No deliveries yet">Pushes and other events appear here.</Empty>}
            <ul class="rows" aria-label="Deliveries">
              {deliveries.map((delivery) => (
                <Row key={delivery.id} delivery={delivery} />
              ))}
            </ul>
          </div>
          <Paging next={next} />
          {repository.has_webhook_secret && (
            <Card title="Webhook">
              <Command text={repository.webhook_url} />
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}
