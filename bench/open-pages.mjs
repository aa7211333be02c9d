// node open-pages.mjs URL TOKEN PAGES: prints the seconds that each of a JSON list of pages takes to open, from the
// start of its navigation until a frame has been painted with `selector` in view, holding `text`.

/* global document, innerHeight, performance, requestAnimationFrame, setTimeout, window */

import {execFileSync} from 'node:child_process';
import {createRequire} from 'node:module';
import {argv, stdout} from 'node:process';

const {chromium} = createRequire(`${import.meta.dirname}/../tests/web/`)('@playwright/test');
const [url, token, pages] = argv.slice(2);

function watchFor({selector, text}) {
  const isShown = (element) => element.textContent.includes(text) && element.getBoundingClientRect().top < innerHeight;
  window.opened = new Promise((resolve) => {
    const look = () => {
      if (![...document.querySelectorAll(selector)].some(isShown)) requestAnimationFrame(look);
      else setTimeout(() => resolve(performance.now() / 1000));
    };
    look();
  });
}

const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim();
const browser = await chromium.launch({executablePath, args: ['--disable-gpu', '--disable-quic']});
const context = await browser.newContext({viewport: {width: 1280, height: 800}});
await context.request.post(`${url}/api/v1/session`, {data: {token}, headers: {'X-Ciorch-Page': '1'}});
const page = await context.newPage();
const seconds = [];
for (const goal of JSON.parse(pages)) {
  const watcher = await page.addInitScript(watchFor, goal);
  await page.goto(url + goal.path, {waitUntil: 'commit'});
  seconds.push(await page.evaluate(() => window.opened));
  await watcher.dispose();
  await page.waitForTimeout(500); // for what the page loads afterwards
}
await browser.close();
stdout.write(JSON.stringify(seconds));
