# The whole suite on real ROS 2 installs, where the standard backend's and the launch file's tests do not skip.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # Fast DDS takes 32 MB for each process, and a container's default is 64 MB in all.
      options: --shm-size 2g
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      # A CPU build of torch, in place of several GB of CUDA.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the package's ROS dependencies
        run: |
          apt-get update -q
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths . --ignore-src -y
      - name: Install a browser for the report's test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          ./run playwright install --with-deps chromium
      - name: Run ruff, mypy and the tests
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          ./run test
