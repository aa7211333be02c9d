import fs from 'node:fs';
import path from 'node:path';

import artifact from '@actions/artifact';
import * as cache from '@actions/cache';
import * as core from '@actions/core';

const name = core.getInput('name');
const target = core.getInput('path');

function filesIn(folder) {
  return fs.readdirSync(folder, {withFileTypes: true}).flatMap(entry => {
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? filesIn(file) : [file];
  });
}

async function download() {
  const {id, digest} = (await artifact.getArtifact(name)).artifact;
  const {digestMismatch} = await artifact.downloadArtifact(id, {path: target, expectedHash: digest});
  return digestMismatch ? 'mismatch' : 'intact';
}

async function statusWith(token) {
  const url = `${process.env.ACTIONS_RESULTS_URL}twirp/github.actions.results.api.v1.ArtifactService/ListArtifacts`;
  try {
    return (await fetch(url, {method: 'POST', body: '{}', headers: {authorization: `Bearer ${token}`}})).status;
  } catch {
    return 'refused';
  }
}

const operations = {
  save: async () => ((await cache.saveCache([target], name)) === -1 ? 'unsaved' : 'saved'),
  restore: () => cache.restoreCache([target], name, [name.slice(0, 2)]),
  upload: async () => (await artifact.uploadArtifact(name, filesIn(target), target, {compressionLevel: 0})).size,
  'upload-file': async () => (await artifact.uploadArtifact(name, [target], '.', {skipArchive: true})).size,
  download,
  list: async () => (await artifact.listArtifacts()).artifacts.map(each => each.name).sort().join(),
  delete: () => artifact.deleteArtifact(name),
  // Tries this job's token and that of the job before, which the file holds, and leaves its own there.
  'keep-token': async () => {
    const own = process.env.ACTIONS_RUNTIME_TOKEN;
    const earlier = fs.existsSync(target) ? fs.readFileSync(target, 'utf8') : 'none';
    fs.writeFileSync(target, own);
    core.info(`token ${own}`);
    return `${await statusWith(own)} ${await statusWith(earlier)}`;
  },
};

if (core.getInput('server')) process.env.GITHUB_SERVER_URL = core.getInput('server');
try {
  const result = await operations[core.getInput('do')]();
  core.info(`${core.getInput('do')} gave ${result}`);
  core.setOutput('result', result);
} catch (error) {
  core.setFailed(error);
}
