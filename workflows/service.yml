# A job in a container that talks to a service:  ciorch run workflows/service.yml
# --var IMAGE=... names another image with BusyBox's httpd and wget.
name: service
on: [push, pull_request]

jobs:
  fetch:
    runs-on: ubuntu-latest
    container: ${{ vars.IMAGE || 'busybox' }}
    services:
      web:
        image: ${{ vars.IMAGE || 'busybox' }}
        command: sh -c "echo $GREETING > /tmp/index.html && httpd -f -h /tmp"
        env: {GREETING: hello}
        options: --health-cmd "wget -q -O /dev/null http://127.0.0.1/" --health-interval 1s
    steps:
      - run: test "$(wget -q -O - http://web/)" = hello
