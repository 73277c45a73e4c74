---
name: Linux

"on":
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: linux-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false

      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none

      # .ci/run needs root on Debian 12. Its test hosts need --privileged for their namespaces, and volumes for their
      # overlays, which can't be written on Docker's own overlay. --init collects orphaned processes.
      # The copy makes root the owner of the files, as git requires.
      - name: Run .ci/run on Debian 12
        run: |
          docker run --rm --init --privileged \
            --volume "$GITHUB_WORKSPACE:/checkout:ro" \
            --volume "$(command -v micromamba):/usr/local/bin/micromamba:ro" \
            --volume /tmp --volume /var/tmp --volume /root/.cache --env LANG=C.UTF-8 \
            buildpack-deps:bookworm \
            bash -c 'cp -a --no-preserve=ownership /checkout /debuglab && /debuglab/.ci/run'
