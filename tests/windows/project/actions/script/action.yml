inputs:
  text: {}
runs: {using: node20, main: main.mjs}
