apiVersion: v2
name: ciorch
description: A ciorch server with a standby, on PostgreSQL and S3
type: application
version: 0.1.0
kubeVersion: '>=1.25.0-0'
