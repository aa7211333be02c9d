import {expect, oneJob, setUp, test} from './fixtures';
import {findMismatches} from './openapi';
import {repository} from './team';

test('an answer that differs from its description is found', () => {
  const check = (path: string, body: object, status = 200) =>
    findMismatches('GET', `http://127.0.0.1/api/v1${path}`, status, body).join('\n');
  const nobody = {name: null, role: null, roles: [], is_from_link: false, providers: []};
  expect(check('/session', nobody)).toBe('');
  expect(check('/session', {name: null})).toContain("required property 'role'");
  expect(check('/session', {...nobody, name: 1})).toContain('body/name must be string');
  expect(check('/session', {...nobody, role: 'owner'})).toContain('body/role must be equal to one of');
  expect(check('/session', {...nobody, age: 1})).toContain('"age"');
  expect(check('/session', nobody, 201)).toContain('no JSON answer is described');
  expect(check('/session', {}, 401)).toContain("required property 'error'");
  expect(check('/sessions', {})).toContain('no JSON answer is described');
  const environment = {
    name: 'live',
    branches: [],
    needs_approval: false,
    reviewers: [],
    prevents_self_review: false,
    wait_seconds: 0,
  };
  expect(check('/repos/a/b/environments', {environments: [environment]})).toBe('');
  expect(check('/repos/a/b/environments', {environments: [{...environment, age: 1}]})).toContain('"age"');
});

test('answers that no page asks for are as described', async ({team}) => {
  await setUp(team, {'work.yml': oneJob('steps: [{run: "true"}]')});
  const run = await team.dispatch('work.yml');
  await team.awaitEnd(run);
  const headers = {Authorization: `Bearer ${team.token('admin')}`, Connection: 'close'};
  const repo = `/api/v1/repos/${repository}`;
  const requests: [method: string, path: string, body?: object][] = [
    ['GET', '/healthz'],
    ['GET', '/readyz'],
    ['GET', `/api/v1/runs/${run}`],
    ['GET', `${repo}/trees`],
    ['PATCH', repo, {public: true}],
    ['PUT', `${repo}/variables/COLOUR`, {value: 'red'}],
    ['GET', `${repo}/variables`],
    ['DELETE', `${repo}/variables/COLOUR`],
    ['PUT', `${repo}/environments/live`, {branches: ['main']}],
    ['DELETE', `${repo}/environments/live`],
    ['POST', '/api/v1/tokens', {role: 'viewer', name: 'reader'}],
    ['GET', '/api/v1/tokens'],
    ['DELETE', '/api/v1/tokens/reader'],
    ['PUT', '/api/v1/owners/lab/secrets/KEY', {value: 'red', repositories: [repository]}],
    ['GET', '/api/v1/owners/lab/secrets'],
    ['DELETE', '/api/v1/owners/lab/secrets/KEY'],
    ['PUT', '/api/v1/notifications/chat', {webhook: 'http://127.0.0.1/chat'}],
    ['GET', '/api/v1/notifications'],
    ['DELETE', '/api/v1/notifications/chat'],
    ['GET', '/api/v1/people'],
    ['GET', '/api/v1/roles'],
    ['POST', '/api/v1/signing-keys', {}],
    ['POST', '/api/v1/agents/bench-1/revoke'],
    ['POST', '/api/v1/repos', {name: 'lab/other', url: team.folder, forge: 'git'}],
    ['DELETE', '/api/v1/repos/lab/other'],
  ];
  for (const [method, path, body] of requests) {
    const response = await fetch(team.url + path, {method, headers, body: body && JSON.stringify(body)});
    expect(response.ok, `${method} ${path}`).toBe(true);
    expect(findMismatches(method, response.url, response.status, await response.json())).toEqual([]);
  }
});
