description: Drives the cache and artifact services with GitHub's own clients.
inputs:
  do: {description: 'save, restore, upload, upload-file, download, list, delete or keep-token'}
  name: {description: A cache key or an artifact name}
  path: {description: A file or folder}
  server: {description: In place of GITHUB_SERVER_URL}
outputs:
  result: {description: What the client returned}
runs:
  using: node24
  main: main.js
