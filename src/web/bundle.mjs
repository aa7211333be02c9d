// node bundle.mjs FOLDER: bundles the pages with the packages in FOLDER/node_modules, and writes FOLDER/files.cpp,
// which defines ciorch::web::files().

import {createHash} from 'node:crypto';
import {readFileSync, writeFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import {basename, extname, resolve} from 'node:path';
import {argv} from 'node:process';
import {fileURLToPath, URL} from 'node:url';
import {gzipSync} from 'node:zlib';

const folder = resolve(argv[2]);
const {build} = createRequire(`${folder}/`)('esbuild');
const here = fileURLToPath(new URL('.', import.meta.url));
const types = {'.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml'};

const {outputFiles} = await build({
  absWorkingDir: here,
  nodePaths: [`${folder}/node_modules`],
  entryPoints: [
    {in: 'main.tsx', out: 'app'},
    {in: 'styles/index.css', out: 'app'},
    {in: 'icon.svg', out: 'icon'},
  ],
  loader: {'.svg': 'copy'},
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  outdir: 'assets',
  write: false,
});

// An asset's name holds its hash, so that browsers may keep it for good.
let page = readFileSync(`${here}index.html`, 'utf8');
const files = outputFiles.map(({path, contents}) => {
  const hash = createHash('sha256').update(contents).digest('hex').slice(0, 12);
  const name = basename(path).replace('.', `-${hash}.`);
  page = page.replace(`assets/${basename(path)}`, `assets/${name}`);
  return {name, bytes: contents};
});
files.push({name: 'index.html', bytes: new TextEncoder().encode(page)});

const literal = (bytes) =>
  `{"${Array.from(bytes, (byte) => `\\${byte.toString(8)}`).join('')}", ${String(bytes.length)}}`;
const entries = files.map(
  ({name, bytes}) =>
    `{"${name}", "${types[extname(name)]}; charset=utf-8", ${literal(bytes)}, ${literal(gzipSync(bytes, {level: 9}))}}`,
);
writeFileSync(
  `${folder}/files.cpp`,
  `#include "ciorch/web/files.hpp"

std::span<const ciorch::web::File> ciorch::web::files() {
    static constexpr File all[] = {\n${entries.join(',\n')}};
    return all;
}
`,
);
