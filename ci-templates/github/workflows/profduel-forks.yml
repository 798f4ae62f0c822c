# Publishes what the workflow "profduel" measured for a fork, whose own token cannot write.
# This job can write, so it must never check out or run anything from the pull request.
name: profduel for forks

on:
  workflow_run:
    workflows: [profduel]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write
  statuses: write

jobs:
  post:
    # Dependabot's branches are in this repository, but their token only reads too.
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'cancelled' &&
      (github.event.workflow_run.head_repository.full_name != github.repository ||
      github.event.workflow_run.actor.login == 'dependabot[bot]')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5 # the default branch
        with:
          persist-credentials: false

      # Outside the workspace, so that the fork's files cannot replace the action or the config.
      - uses: actions/download-artifact@v7
        with:
          name: profduel
          path: ${{ runner.temp }}/untrusted
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}

      - uses: ./.github/actions/profduel
        with:
          mode: post
          from: ${{ runner.temp }}/untrusted
          url: ${{ vars.PROFDUEL_URL }}
          sha256: ${{ vars.PROFDUEL_SHA256 }}
