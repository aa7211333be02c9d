import {button, expect, expectNoOverflow, link, oneJob, region, setUp, signIn, test} from './fixtures';

test("a reused cell leads to its run, and a cell's tests have their history", async ({page, team}) => {
  const steps = `reports: {junit: tests.xml}
steps:
- run: echo "<testsuite><testcase name='loads'>$(cat "$TEAM/outcome")</testcase></testsuite>" > tests.xml`;
  await setUp(team, {'work.yml': oneJob(`reuse: {paths: [model.py]}\n${steps}`), 'model.py': ''});
  await team.awaitEnd(await team.dispatch('work.yml'));
  await team.awaitEnd(await team.dispatch('work.yml'));
  await signIn(page, team, 'viewer', '/runs/2');
  await expect(page.getByText('1 reused')).toBeVisible();
  await page.goto(`${team.url}/runs/2/jobs/0`);
  await link(page, 'reused from run 1').click();
  await expect(page).toHaveURL(/\/runs\/1$/);

  team.shell('echo "<failure/>" > "$HOME/outcome"');
  await team.api('/runs/2/rerun', {});
  await team.awaitEnd(3);
  await page.goto(`${team.url}/runs/3/jobs/0`);
  await link(page, 'Test history').click();
  const row = page.getByRole('row').filter({hasText: 'loads'});
  await expect(row).toContainText('flaky on');
  await expect(row.getByRole('link')).toHaveCount(2);
  await link(page, 'Environment').click();
  await expect(page.getByText('a rerun or retry runs in any case').first()).toBeVisible();

  await link(page, 'Usage').click();
  await expect(page.getByRole('row').filter({hasText: 'lab/model'}).getByRole('cell').nth(2)).toHaveText('3');
});

test("a cell's shards link to each other", async ({page, team}) => {
  await setUp(team, {
    'work.yml': oneJob('strategy: {shards: 2}\nsteps: [run: seq 4 > names; ciorch_shard names]'),
  });
  await team.awaitEnd(await team.dispatch('work.yml'));
  await signIn(page, team, 'viewer', '/runs/1');
  await link(page, 'work').click();
  await page.getByRole('navigation', {name: 'Shards'}).getByRole('link', {name: 'passed Shard 2 on bench-1'}).click();
  await expect(page).toHaveURL(/jobs\/1$/);
});

test('a failed cell is bisected from its page, and a working tree is resumed from its own', async ({page, team}) => {
  const steps =
    'steps: [uses: actions/checkout@v4, {name: Install, run: "echo ${{ secrets.KEY == \'a=b c\' }} $SIZE"}, {name: Test, run: "! grep broken state"}]';
  await setUp(team, {'work.yml': oneJob(steps), state: 'fine'});
  await team.awaitEnd(await team.dispatch('work.yml'));
  team.commit({state: 'broken'}, 'Break <the> model');
  team.commit({notes: ''});
  await team.awaitEnd(await team.dispatch('work.yml'));
  await signIn(page, team, 'developer', '/runs/2/jobs/0?view=details');
  await page.getByLabel('Secrets').fill('KEY=a=b c\nsesame');
  await button(page, 'Bisect').click();
  await expect(page.getByRole('alert')).toHaveText('Line 2 of “Secrets” must have the form NAME=value');
  await page.getByLabel('Secrets').fill('KEY=a=b c\n');
  await page.getByLabel('Environment variables').fill('SIZE=8');
  await button(page, 'Bisect').click();
  const verdict = region(page, 'Find the commit that broke it').getByRole('status');
  await expect(verdict).toContainText(/The first bad commit is:.*Break <the> model/);
  expect((await team.outcome(3)).text).toContain('true 8\n');
  await expectNoOverflow(page);

  const sent = team.shell(
    `ciorch run --resume --event workflow_dispatch --server ${team.url} --repo lab/model --token-file ${team.fileWith(team.token('developer'))}`,
  );
  expect(sent.status).toBe(1);
  await page.goto(`${team.url}/runs/6/jobs/0?view=details`);
  await page.getByLabel('From the step').selectOption('Install');
  await button(page, 'Resume').click();
  await expect(page.getByText('1 resumed')).toBeVisible();
});
