# Judges every pull request, and every entry of the merge queue.
name: profduel

# No `paths` filter here: a required check that never starts blocks the merge. The key `paths` in
# the config passes other changes at once, and still sets the status.
on:
  pull_request:
  merge_group:
  # A pull request can read the caches of its target branch, so a push there builds the next base.
  push:
    branches: [main, master]

permissions:
  contents: read
  pull-requests: write
  statuses: write

concurrency:
  group: ${{ github.workflow_ref }}
  cancel-in-progress: true

jobs:
  profduel:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The history leads to the nearest commit with a production baseline.
          submodules: recursive
          lfs: false

      # Install here what the service needs to build and run.

      - uses: ./.github/actions/profduel
        with:
          mode: ${{ github.event_name == 'push' && 'build' || 'check' }}
          config: .profduel.yml
          # A fork's pull request gets no variables, and uses the profduel that a push cached.
          url: ${{ vars.PROFDUEL_URL }}
          sha256: ${{ vars.PROFDUEL_SHA256 }}
