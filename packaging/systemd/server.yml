# The settings of ciorch-server.service; docs/server.md has all of them. Jobs run in ciorch-agent.service, and not here.
listen: 127.0.0.1:8750

# Beyond loopback it needs TLS, with files that the user ciorch can read:
# listen: 0.0.0.0:8750
# public-url: https://ci.example.com:8750
# tls: {certificate: certificate.pem, key: key.pem}
