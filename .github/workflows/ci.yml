# Everything that can be checked without a GPU, and the packages.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests make PID namespaces, and parallel joins use /dev/shm.
      options: --init --cap-add SYS_ADMIN --security-opt apparmor=unconfined --shm-size 4g
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git make
      - uses: actions/checkout@v4
        with:
          # The upgrade tests build earlier releases.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: make dist deb NVCC=
      - uses: actions/upload-artifact@v4
        with:
          name: packages-for-the-cpu
          path: |
            build/*.zip
            build/*.deb
