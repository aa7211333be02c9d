import {expect, test} from '@playwright/test';

import {packageDifferences, packagesOf} from '../../src/web/cell/packages';

const environment = (...packages: string[]) => packagesOf([{key: 'k', packages}]);

test('packages are compared by name, version and build', () => {
  const channel = 'https://example.com/channel/linux-64';
  const same = `${channel}/ca-certificates-2024.2-h1_0.conda#e675`;
  const before = environment(same, `${channel}/libgcc-ng-16.2.0-h69_7.tar.bz2`, `${channel}/zlib-1.3.1-h4_1.conda`);
  const after = environment(same, `${channel}/zlib-1.3.1-h4_2.conda#c9f0`, `${channel}/torch-2.3.0-cpu_0.conda`);
  expect(packageDifferences(before, after)).toEqual([
    {name: 'libgcc-ng', before: '16.2.0 h69_7', after: ''},
    {name: 'zlib', before: '1.3.1 h4_1', after: '1.3.1 h4_2'},
    {name: 'torch', before: '', after: '2.3.0 cpu_0'},
  ]);
});
