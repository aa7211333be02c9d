// A project with something on every page.

import type {Team} from './team';

const suite = String.raw`
set -e
echo "::group::Installed packages"; printf '%s\n' "python $PYTHON" "torch $TORCH" "numpy 1.26.4"; echo "::endgroup::"
failures=0
{
  echo '<testsuite name="ops">'
  for name in add broadcast gradient lerp matmul softmax; do
    result=$'\e[32mPASSED\e[0m' failure=
    if [ $name = lerp ] && [ -e fused ] && [ "$TORCH $DEVICE" = "2.3 cuda" ]; then
      result=$'\e[31mFAILED\e[0m' failures=1
      failure='<failure message="AssertionError: 12 of 4096 elements differ">assert_close(fused_lerp(a, b, w), torch.lerp(a, b, w))</failure>'
    fi
    echo "tests/test_ops.py::test_$name $result" >&2
    echo "<testcase classname=\"tests.test_ops\" name=\"test_$name\">$failure</testcase>"
  done
  echo '</testsuite>'
} > junit.xml
sleep 0.$((RANDOM % 3))$((RANDOM % 10))
[ $failures = 0 ] || echo "::error file=tests/test_ops.py,line=88,title=test_lerp::AssertionError: 12 of 4096 elements differ"
exit $failures
`;

const measure = String.raw`
bert=$((410 + GITHUB_RUN_NUMBER * 7 % 11)); [ ! -e fused ] || bert=362
printf '%s\n' 'Model,Batch,Throughput' "bert-base,32,$bert" "resnet-50,64,$((1200 + GITHUB_RUN_NUMBER * 30))" > speed.csv
printf '%s\n' '### Throughput' '| Model | Samples/s |' '|---|--:|' "| bert-base | $bert |" >> "$GITHUB_STEP_SUMMARY"
echo "<h1>Profile</h1><p>bert-base: $bert samples/s</p>" > profile.html
`;

const workflow = `
name: CI
on:
  push:
  workflow_dispatch:
    inputs:
      suite: {description: Which tests to run, type: choice, options: [unit, all]}
      verbose: {description: Print each test's output, type: boolean}
jobs:
  build:
    runs-on: linux
    steps: [{name: Build the wheel, run: sleep 0.2}]
  test:
    needs: build
    runs-on: linux
    strategy:
      fail-fast: false
      matrix: {python: ['3.10', '3.11', '3.12'], device: [cpu, cuda], torch: ['2.1', '2.2', '2.3']}
    env: {PYTHON: '\${{ matrix.python }}', TORCH: '\${{ matrix.torch }}', DEVICE: '\${{ matrix.device }}'}
    reports: {junit: junit.xml}
    steps: [{uses: actions/checkout@v4}, {name: Run the tests, run: bash test.sh}]
  benchmark:
    needs: build
    runs-on: linux
    resources: {gpus: 1}
    reports:
      html: profile.html
      tables: [{name: speed, path: speed.csv, keys: [Model, Batch], metrics: {Throughput: {better: higher, tolerance: 5%}}}]
    steps:
      - uses: actions/checkout@v4
      - {name: Measure, run: bash measure.sh}
      - {uses: actions/upload-artifact@v4, with: {name: profile, path: profile.html}}
  publish:
    needs: [test, benchmark]
    runs-on: linux
    steps: [{run: 'true'}]`;

/** Runs 1 and 2 pass. Run 3 fails in three cells, and is slower. */
export async function buildShowcase(team: Team): Promise<void> {
  team.commit({'ci.yml': workflow, 'test.sh': suite, 'measure.sh': measure});
  team.startAgent('gpu-1', '--gpu-ids', '0,1');
  await team.addRepository();
  for (const [index, message] of ['Cache the tokeniser', 'Support Python 3.12', 'Fuse the lerp kernel'].entries()) {
    team.commit(index === 2 ? {fused: ''} : {}, message);
    await team.awaitEnd(index + 1);
  }
}
