# Judges every pull request, with Gitea or Forgejo Actions.
name: profduel

on:
  pull_request:

jobs:
  profduel:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # There is no test merge here, so the base is found in the history.
          submodules: recursive
          lfs: false

      # Install here what the service needs to build and run.

      - uses: ./.gitea/actions/profduel
        with:
          config: .profduel.yml
          artifact: "" # The action's uploader works only on github.com.
          url: ${{ vars.PROFDUEL_URL }}
          sha256: ${{ vars.PROFDUEL_SHA256 }}
