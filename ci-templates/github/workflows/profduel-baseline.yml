# Stores production's profiles for the commit that was just deployed. Call it from the deploy
# workflow, on a runner that can reach the instances.
name: profduel baseline

on:
  workflow_call:
    inputs:
      commit:
        description: The commit that production now runs
        type: string
        required: true
      instances:
        description: Targets for `profduel baseline collect`, such as pprof URLs, separated by spaces
        type: string
        required: true
  workflow_dispatch:
    inputs:
      commit:
        description: The commit that production now runs
        type: string
        required: true
      instances:
        description: Targets for `profduel baseline collect`, such as pprof URLs, separated by spaces
        type: string
        required: true

permissions:
  contents: write # The default store is a ref in this repository.

jobs:
  baseline:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ inputs.commit }}

      - uses: ./.github/actions/profduel
        with:
          mode: install
          url: ${{ vars.PROFDUEL_URL }}
          sha256: ${{ vars.PROFDUEL_SHA256 }}

      # Profiles from another tool go in with `profduel baseline put FILE...` instead.
      - name: Collect profiles
        shell: bash
        env:
          INSTANCES: ${{ inputs.instances }}
        run: |
          read -r -a instances <<<"$INSTANCES"
          profduel baseline collect --commit HEAD "${instances[@]}"
