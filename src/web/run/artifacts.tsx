import {Download} from 'lucide-preact';

import {apiUrl} from '../api/client';
import {useApi} from '../api/resource';
import type {Artifact, ArtifactList} from '../api/types';
import {formatSize} from '../ui/format';
import {Card, DataTable, Empty, useFirst} from '../ui/layout';
import {Loaded} from '../ui/loaded';
import type {RunModel} from './model';

function ArtifactTable({run, artifacts}: {run: number; artifacts: Artifact[]}) {
  const [shown, more] = useFirst(artifacts, 100);
  if (artifacts.length === 0)
    return <Empty title="No artifacts">This run has uploaded none, or they have expired.</Empty>;
  return (
    <Card title="Artifacts">
      <DataTable columns={['Name', 'From', 'Size', 'Expires']} numeric="Size">
        <tbody>
          {shown.map(({id, name, cell, size, expires_at}) => (
            <tr key={id}>
              <td>
                <a href={apiUrl(`/runs/${run}/artifacts/${id}`)} download>
                  <Download /> {name}
                </a>
              </td>
              <td class="muted">{cell}</td>
              <td class="number">{formatSize(size)}</td>
              <td class="muted">{expires_at?.slice(0, 10)}</td>
            </tr>
          ))}
        </tbody>
      </DataTable>
      {more}
    </Card>
  );
}

export const Artifacts = ({model: {run}}: {model: RunModel}) => (
  <Loaded resource={useApi<ArtifactList>(`/runs/${run.id}/artifacts`, {}, {follows: run.id})}>
    {({artifacts}) => <ArtifactTable run={run.id} artifacts={artifacts} />}
  </Loaded>
);
