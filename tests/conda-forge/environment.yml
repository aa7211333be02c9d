name: lab
channels: [conda-forge]
dependencies: [python=3.12, six]
variables: {GREETING: hello}
