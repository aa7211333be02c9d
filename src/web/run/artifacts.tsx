import {Download} from 'lucide-preact';

import {apiUrl} from '../api/client';
import {useApi} from '../api/resource';
import type {Artifact, ArtifactFiles, ArtifactList} from '../api/types';
import {SiteFrame} from '../results/site-frame';
import {changedQuery, navigate, parameter, runLink} from '../shell/location';
import {formatCount, formatSize} from '../ui/format';
import {Card, DataTable, Empty, useFirst} from '../ui/layout';
import {Loaded} from '../ui/loaded';
import type {RunModel} from './model';

const largeBytes = 100 * 1024 * 1024;

const pathOf = (run: number, artifact: Artifact) => `/runs/${run}/artifacts/${artifact.id}`;
const isPage = (name: string) => /\.html?$/i.test(name);

function DownloadLink({run, artifact}: {run: number; artifact: Artifact}) {
  const isArchive = artifact.format !== 'single_file';
  // The server makes a zip as it sends it. What is stored can be resumed, and may come straight from a bucket.
  const isLarge = artifact.format === 'tar_zstd' && artifact.size >= largeBytes;
  const text = isArchive ? 'Download as a zip' : 'Download';
  const link = (label: string, format: string | null) => (
    <a href={apiUrl(pathOf(run, artifact), {format})} aria-label={`${label}: ${artifact.name}`} download>
      <Download /> {label}
    </a>
  );
  return (
    <>
      {isLarge && <>{link('Download as a tar.zst', null)} </>}
      {link(text, isArchive ? 'zip' : null)}
    </>
  );
}

function ArtifactTable({run, artifacts}: {run: number; artifacts: Artifact[]}) {
  const [shown, more] = useFirst('artifacts', artifacts, 100);
  if (artifacts.length === 0)
    return <Empty title="No artifacts">This run has uploaded none, or they have expired.</Empty>;
  return (
    <Card title="Artifacts">
      <DataTable columns={['Name', 'All files', 'From', 'Size', 'Expires']} numeric="Size">
        <tbody>
          {shown.map((artifact) => (
            <tr key={artifact.id}>
              <td>
                <a href={changedQuery({artifact: artifact.id})}>{artifact.name}</a>{' '}
                {artifact.is_superseded && <span class="tag">from a failed attempt</span>}
              </td>
              <td>
                <DownloadLink run={run} artifact={artifact} />
              </td>
              <td class="muted">{artifact.cell}</td>
              <td class="number">{formatSize(artifact.size)}</td>
              <td class="muted">{artifact.expires_at.slice(0, 10)}</td>
            </tr>
          ))}
        </tbody>
      </DataTable>
      {more}
    </Card>
  );
}

function FileList({path, list: {files, has_more}}: {path: string; list: ArtifactFiles}) {
  const sought = parameter('search').toLowerCase();
  // A report is opened by its index, so those come first.
  const rank = (name: string) => (/(^|\/)index\.html$/.test(name) ? name.split('/').length : Number.MAX_SAFE_INTEGER);
  const matching = files.filter(({name}) => name.toLowerCase().includes(sought));
  const [shown, more] = useFirst(
    `files of ${path}`,
    matching.sort((a, b) => rank(a.name) - rank(b.name)),
    100,
  );
  return (
    <>
      <ul class="rows" aria-label="Files">
        {shown.map(({name, size}) => (
          <li key={name} class="cell-row row">
            <span class="grow">
              <a href={apiUrl(path, {file: name})} download>
                <Download /> {name}
              </a>
            </span>
            {isPage(name) && (
              <a href={changedQuery({page: name})} aria-label={`View ${name}`}>
                View
              </a>
            )}
            <span class="muted elapsed">{formatSize(size)}</span>
          </li>
        ))}
      </ul>
      {more}
      {has_more && (
        <p class="footnote">Only the first {formatCount(files.length)} files are listed. The zip has all.</p>
      )}
    </>
  );
}

function OneArtifact({run, artifact}: {run: number; artifact: Artifact}) {
  const path = pathOf(run, artifact);
  const page = parameter('page');
  const files = useApi<ArtifactFiles>(page ? null : `${path}/files`);
  const filter = (
    <input
      type="search"
      placeholder="Filter files"
      aria-label="Filter files"
      value={parameter('search')}
      onInput={(event) => navigate(changedQuery({search: event.currentTarget.value}), {replace: true})}
    />
  );
  return (
    <>
      <div class="toolbar cluster">
        {page ? (
          <a href={changedQuery({page: null})}>All its files</a>
        ) : (
          <a href={runLink(run, 'artifacts')}>All artifacts</a>
        )}
        <DownloadLink run={run} artifact={artifact} />
      </div>
      {page ? (
        <SiteFrame title={artifact.name} path={path} page={page} />
      ) : (
        <Card title={artifact.name} aside={filter}>
          <Loaded resource={files}>{(list) => <FileList path={path} list={list} />}</Loaded>
        </Card>
      )}
    </>
  );
}

export const Artifacts = ({model: {run}}: {model: RunModel}) => (
  <Loaded resource={useApi<ArtifactList>(`/runs/${run.id}/artifacts`, {}, {follows: run.id})}>
    {({artifacts}) => {
      const chosen = artifacts.find(({id}) => String(id) === parameter('artifact'));
      return chosen ? (
        <OneArtifact run={run.id} artifact={chosen} />
      ) : (
        <ArtifactTable run={run.id} artifacts={artifacts} />
      );
    }}
  </Loaded>
);
