name: node-version
description: Tells the version of Node that it runs on.
runs: {using: node20, main: main.mjs}
