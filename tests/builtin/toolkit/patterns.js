// Replaces the question in the JSON file that the argument names by what the originals make of its patterns.

import fs from 'node:fs';

import * as glob from '@actions/glob';
import {Minimatch} from 'minimatch';

const {names, patterns, options} = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));

async function findFiles(lines) {
  const globber = await glob.create(lines, options);
  try {
    return [...globber.getSearchPaths(), '->', ...(await globber.glob())];
  } catch (error) {
    // The toolkit has no answer for a path that leads through a file.
    if (error.code === 'ENOTDIR') return [];
    throw error;
  }
}

const answers = [];
for (const pattern of patterns) {
  answers.push(names ? names.filter(name => new Minimatch(pattern).match(name)) : await findFiles(pattern));
}
fs.writeFileSync(process.argv[2], JSON.stringify(answers));
