# The settings of ciorch-agent.service; docs/server.md has all of them. Its token is in agent.token, beside this file.
server: http://127.0.0.1:8750

# labels: [a100]
# allow-read: [/datasets]
