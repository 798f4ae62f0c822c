# Looks through production's stored profiles every day, and keeps one issue up to date with the
# regressions in them. The job fails while one is new.
name: profduel history

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: write

concurrency: profduel-history

jobs:
  history:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # To rank the commits of a deploy.

      - uses: ./.github/actions/profduel
        with:
          mode: install
          url: ${{ vars.PROFDUEL_URL }}
          sha256: ${{ vars.PROFDUEL_SHA256 }}

      # Exit code 3 only says that there are too few profiles yet.
      - name: Look for regressions
        shell: bash
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: profduel history --since 60d --new-within 3d --post --out profduel-history || test $? = 3

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: profduel-history
          path: profduel-history
