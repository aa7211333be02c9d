#pragma once

#include "origin.hpp"

namespace ciorch::test {

/// `git http-backend` and LFS downloads for the repositories in a folder, behind basic authentication.
inline constexpr const char* forge_program = R"js(
const fs = require('fs'), {spawn} = require('child_process');
const [root, portFile, scheme] = process.argv.slice(1);
const logins = ['x-access-token:mirror-token', 'x-access-token:job-token', 'me:p@ss'].map(l => `basic ${btoa(l)}`);
const tls = scheme === 'https' ? {key: fs.readFileSync(`${root}/key.pem`), cert: fs.readFileSync(`${root}/ca.pem`)} : {};
require(scheme).createServer(tls, async (request, response) => {
  const {authorization, host} = request.headers, [path, query = ''] = request.url.split('?');
  if (path.startsWith('/dead')) return;
  if (!logins.includes(authorization)) return response.writeHead(401, {'WWW-Authenticate': 'Basic realm="git"'}).end();
  const pieces = [];
  for await (const piece of request) pieces.push(piece);
  const body = Buffer.concat(pieces);
  if (path.startsWith('/large/')) return response.end(fs.readFileSync(root + path));
  if (path.endsWith('/locks/verify')) return response.writeHead(404).end();
  if (path.endsWith('.git/info/lfs/objects/batch')) {
    const href = id => `http://${host}/large/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`;
    const objects = JSON.parse(body).objects.map(o => ({...o, actions: {download: {href: href(o.oid)}}}));
    return response.writeHead(200, {'Content-Type': 'application/vnd.git-lfs+json'}).end(JSON.stringify({objects}));
  }
  const backend = spawn('git', ['http-backend'], {env: {...process.env, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1',
    PATH_INFO: path, QUERY_STRING: query, REQUEST_METHOD: request.method, REMOTE_USER: 'user',
    CONTENT_TYPE: request.headers['content-type'], GIT_PROTOCOL: request.headers['git-protocol'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding']}});
  backend.stdin.on('error', () => {}).end(body);
  const parts = [];
  for await (const part of backend.stdout) parts.push(part);
  const answer = Buffer.concat(parts), end = answer.indexOf('\r\n\r\n');
  const headers = Object.fromEntries(answer.subarray(0, end).toString().split('\r\n').map(line => line.split(': ')));
  response.writeHead(parseInt(headers.Status ?? '200'), headers).end(answer.subarray(end + 4));
}).listen(0, '127.0.0.1', function () { fs.writeFileSync(portFile, `${this.address().port}`); });
)js";

struct HttpForge {
    explicit HttpForge(const Origin& origin, const std::string& scheme = "http")
        : server(origin.start_program(
              {"node", "-e", forge_program, origin.beside("forge"), origin.out() / "port", scheme})),
          url(scheme + "://127.0.0.1:" + origin.await("port")) {}

    Running server;
    std::string url;
};

}  // namespace ciorch::test
