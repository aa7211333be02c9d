import console from "node:console";
import { appendFileSync } from "node:fs";
import { get } from "node:http";

const { ACTIONS_CACHE_URL, ACTIONS_RUNTIME_TOKEN, GITHUB_OUTPUT, INPUT_TEXT } = process.env;
appendFileSync(GITHUB_OUTPUT, `length=${INPUT_TEXT.length}\r\n`);
// With no agent, since Wine lacks the socket option for keeping a connection alive.
const options = { agent: false, headers: { Authorization: `Bearer ${ACTIONS_RUNTIME_TOKEN}` } };
get(`${ACTIONS_CACHE_URL}_apis/artifactcache/cache?keys=none&version=1`, options, (answer) => {
  console.log(`the cache service answered ${answer.resume().statusCode}`);
});
