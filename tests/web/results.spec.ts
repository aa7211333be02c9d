import {readFileSync} from 'node:fs';
import {createRequire} from 'node:module';

import type {Page} from '@playwright/test';

import {button, expect, link, signIn, test} from './fixtures';
import {buildShowcase} from './showcase';
import {repository} from './team';

const axe = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

async function expectAccessible(page: Page): Promise<void> {
  const broken = `axe.run({runOnly: ['wcag2a', 'wcag2aa'], iframes: false, preload: false}).then(({violations}) =>
    violations.flatMap(({id, nodes}) => nodes.map(({html}) => id + ': ' + html)))`;
  expect.soft(await page.evaluate(broken), page.url()).toEqual([]);
}

test('tests and tables against their baseline, on pages that suit everybody', async ({page, team}) => {
  await buildShowcase(team);
  await signIn(page, team, 'admin', '/runs/3/tests');
  await expect(page.getByRole('link', {name: /failed, and did not in the baseline/})).toHaveCount(3);
  await expect(page.getByText(/cells failed; .* got worse/)).toBeVisible();
  await page.getByRole('button', {name: /test_lerp/}).click();
  await expect(page.getByText('assert_close(fused_lerp')).toBeVisible();
  await link(page, 'Show all').click();
  await expect(page.getByRole('button', {name: /test_/})).toHaveCount(6);

  await link(page, 'Tables').click();
  await expect(page.getByRole('row', {name: /bert-base/})).toContainText(/362\s*417 \(run 1\)\s*−13.2% worse/);
  await expect(page.getByRole('group', {name: /Throughput of bert-base/}).getByRole('link')).toHaveCount(3);
  await page.getByLabel('The run to compare with').fill('2');
  await button(page, 'Compare').click();
  await expect(page.getByRole('row', {name: /bert-base/})).toContainText(/362\s*413\s*−12.3% worse/);

  const pages = {
    '/': 'Fuse the lerp kernel',
    '/runs/3': 'Samples/s',
    '/runs/3/timeline': 'critical path',
    '/runs/3/tests': 'elements differ',
    '/runs/3/tables': 'Throughput of',
    '/runs/3/jobs/6': 'elements differ',
    '/fleet': 'Nothing is waiting',
    [`/repos/${repository}/dispatch`]: 'Which tests to run',
  };
  for (const [path, text] of Object.entries(pages)) {
    await page.setViewportSize({width: 1280, height: 800});
    await page.emulateMedia({colorScheme: 'light'});
    await page.goto(team.url + path);
    await expect(page.getByRole('main')).toContainText(text);
    await page.evaluate(axe);
    await expectAccessible(page);
    await page.setViewportSize({width: 375, height: 700});
    await page.emulateMedia({colorScheme: 'dark'});
    await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
    await expectAccessible(page);
    await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth), path).toBeLessThanOrEqual(375);
  }
});
