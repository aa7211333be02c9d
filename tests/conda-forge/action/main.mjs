import {appendFileSync} from 'node:fs';

appendFileSync(process.env.GITHUB_OUTPUT, `major=${parseInt(process.versions.node)}\n`);
