import {readFileSync} from 'node:fs';

import {button, expect, expectState, link, logOf, oneJob, setUp, signIn, test} from './fixtures';
import {repository} from './team';

const training = String.raw`
name: Train
on:
  workflow_dispatch:
    inputs:
      model: {description: What to train, required: true}
      size: {type: choice, options: [small, large]}
      resume: {type: boolean, default: true}
jobs:
  train:
    runs-on: linux
    steps:
      - name: Train
        run: |
          echo "::group::Settings"; echo "seed is 7"; echo "::endgroup::"
          printf 'training \033[32m%s\033[0m\n' "${'$'}{{ inputs.model }} ${'$'}{{ inputs.size }} ${'$'}{{ inputs.resume }}"
          printf 'epoch 1 of 2\r'; await second; printf 'epoch 2 of 2\n'
          await third; echo "after the restart"
          await never`;

test('dispatch, watch the log grow through a restart of the server, and cancel', async ({page, team}) => {
  await setUp(team, {'train.yml': training});
  await signIn(page, team, 'developer', `/repos/${repository}/dispatch`);
  await page.getByLabel('What to train').fill('bert');
  await page.getByLabel('size').selectOption('large');
  await page.getByLabel('resume').uncheck();
  await button(page, 'Run workflow').click();
  await link(page, 'train').click();

  const log = logOf(page);
  await expect(log.getByText('bert large false', {exact: true})).toHaveCSS('color', 'rgb(86, 211, 139)');
  await expect(log.getByText('epoch 1 of 2', {exact: true})).toBeVisible();
  team.release('second');
  await expect(log.getByText('epoch 2 of 2', {exact: true})).toBeVisible();
  await expect(log).not.toContainText('epoch 1 of 2');
  await expect(log).not.toContainText('seed is 7');
  await button(page, 'Settings').press('Enter');
  await expect(log).toContainText('seed is 7');

  await team.killServer();
  await expect(page.getByText('The connection to the server is lost')).toBeVisible();
  await team.startServer();
  team.release('third');
  await expect(log.getByText('after the restart', {exact: true})).toBeVisible();
  await expect(page.getByText('The connection to the server is lost')).toBeHidden();

  await button(page, 'Cancel run').click();
  await expectState(page, 'cancelled');
});

test('a long log opens at its end, and can be searched, linked to and downloaded', async ({page, team}) => {
  await setUp(team, {'ci.yml': oneJob('steps: [{run: "seq -f \'Line %.0f.\' 600000"}]')});
  await team.awaitEnd(await team.dispatch('ci.yml'));
  await signIn(page, team, 'viewer', '/runs/1/jobs/0');
  const line = (number: number) => logOf(page).locator('.log-row', {hasText: `Line ${number}.`});
  await expect(line(600_000)).toBeInViewport();
  await logOf(page).press('Home');
  await expect(line(1)).toBeInViewport();

  await page.keyboard.press('/');
  await page.keyboard.type('LINE 43210');
  await expect(page.getByRole('search')).toContainText('1 of 11');
  await expect(line(43_210)).toBeInViewport();
  await page.keyboard.press('Enter');
  await expect(line(432_100)).toBeInViewport();

  await page.getByLabel('Search the log').fill('');
  await line(432_103).getByRole('link').click();
  await page.reload();
  await expect(line(432_103)).toBeInViewport();
  await expect(line(432_103)).toHaveClass(/chosen/);

  const [download] = await Promise.all([page.waitForEvent('download'), link(page, 'Download the log').click()]);
  expect(readFileSync(await download.path(), 'utf8').match(/^Line \d/gm)).toHaveLength(600_000);
});

test('each attempt has its own log', async ({page, team}) => {
  const script = 'if [ -e $TEAM/tried ]; then echo second go; else touch $TEAM/tried; echo first go; exit 1; fi';
  await setUp(team, {'ci.yml': oneJob(`retry: 1\nsteps: [{name: Try, run: "${script}"}]`)});
  await team.awaitEnd(await team.dispatch('ci.yml'));
  await signIn(page, team, 'viewer', '/runs/1/jobs/0');
  await expectState(page, 'flaky');
  await expect(logOf(page).getByText('second go', {exact: true})).toBeVisible();
  await expect(logOf(page).getByText('first go', {exact: true})).toHaveCount(0);
  await page.getByRole('link', {name: 'Attempt 1'}).click();
  await expect(logOf(page).getByText('first go', {exact: true})).toBeVisible();
  await expect(logOf(page).getByText('second go', {exact: true})).toHaveCount(0);
});
