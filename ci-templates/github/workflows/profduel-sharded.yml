# Instead of profduel.yml: several machines measure at once, and one verdict is made of all their
# rounds. Each machine runs both builds, so it does not matter that the machines differ.
name: profduel

on:
  pull_request:
  merge_group:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow_ref }}
  cancel-in-progress: true

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          lfs: false

      # Install here what the service needs to build and run.

      - uses: ./.github/actions/profduel
        with:
          mode: shard
          config: .profduel.yml
          artifact: profduel-shard-${{ matrix.shard }}
          url: ${{ vars.PROFDUEL_URL }}
          sha256: ${{ vars.PROFDUEL_SHA256 }}

  profduel:
    needs: measure
    # GitHub counts a skipped job as a passed check, so this one runs after a failed shard too.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - if: needs.measure.result != 'success'
        run: |
          echo "::error title=profduel::A shard failed, so there is no verdict"
          exit 2

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0

      - uses: actions/download-artifact@v7
        with:
          pattern: profduel-shard-*
          path: profduel-shards

      - uses: ./.github/actions/profduel
        with:
          mode: merge
          config: .profduel.yml
          from: profduel-shards
          url: ${{ vars.PROFDUEL_URL }}
          sha256: ${{ vars.PROFDUEL_SHA256 }}
