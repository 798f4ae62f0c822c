name: profduel
description: Finds the functions that a change makes more expensive, and reports them on the pull request

inputs:
  mode:
    description: >-
      check: measure, judge and report. shard: only measure, for a later merge. merge: judge and
      report the shards in `from`. post: publish the result in `from`. build: only build this
      commit into the cache, as the base of later checks. install: only put profduel on PATH.
    default: check
  config:
    description: The config file; by default .profduel.yml
    default: ""
  budget:
    description: Measuring time, such as 2m; by default the config's
    default: ""
  arguments:
    description: More arguments for profduel, split at white space
    default: ""
  from:
    description: For merge, a folder with one folder for each shard; for post, the result's folder
    default: ""
  inconclusive:
    description: What a run with too little data does, warn or fail
    default: warn
  token:
    description: Comments and sets the commit status. Builds and services never see it.
    default: ${{ github.token }}
  url:
    description: >-
      The URL or path of a profduel tarball. Without one, profduel is taken from PATH, built if
      this action came with its source, or else taken from the cache.
    default: ""
  sha256:
    description: The tarball's checksum, which `url` requires
    default: ""
  cache:
    description: Whether profduel and the base build are kept in the Actions cache
    default: "true"
  artifact:
    description: The name of the artifact with the reports and profiles; empty for none
    default: profduel

outputs:
  verdict:
    description: pass, regression, inconclusive or error
    value: ${{ steps.run.outputs.verdict }}
  headline:
    description: The verdict and the cost in one line. It holds names from the change, so pass it to scripts through `env`.
    value: ${{ steps.run.outputs.headline }}
  folder:
    description: The folder with result.json, the reports and the profiles
    value: ${{ steps.run.outputs.folder }}

# A composite action gets no INPUT_ variables, and an input pasted into a script could run as
# code, so each one goes through `env`.
runs:
  using: composite
  steps:
    - name: Find profduel
      id: find
      shell: bash
      env:
        URL: ${{ inputs.url }}
        SHA256: ${{ inputs.sha256 }}
      run: bash "$GITHUB_ACTION_PATH/install.sh" find

    # A job that only publishes holds a token that writes, so it trusts no cache.
    - name: Restore profduel
      id: program
      if: inputs.cache == 'true' && inputs.mode != 'post' && steps.find.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/profduel-program
        key: profduel-program-${{ runner.arch }}-${{ steps.find.outputs.key }}
        restore-keys: ${{ steps.find.outputs.any_cached && format('profduel-program-{0}-', runner.arch) || '' }}

    - name: Install profduel
      if: steps.find.outputs.key != ''
      shell: bash
      env:
        URL: ${{ inputs.url }}
        SHA256: ${{ inputs.sha256 }}
      run: bash "$GITHUB_ACTION_PATH/install.sh" install

    - name: Keep profduel
      if: steps.program.outcome == 'success' && steps.program.outputs.cache-hit != 'true' && !steps.find.outputs.any_cached
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/profduel-program
        key: ${{ steps.program.outputs.cache-primary-key }}

    # An older base's build is worth having too: most of it is still up to date.
    - name: Restore the base build
      id: base
      if: inputs.cache == 'true' && (inputs.mode == 'check' || inputs.mode == 'shard' || inputs.mode == 'build')
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/profduel-cache
        key: profduel-base-${{ runner.arch }}-${{ inputs.config }}-at-${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.sha }}
        restore-keys: profduel-base-${{ runner.arch }}-${{ inputs.config }}-at-

    - name: Run profduel
      id: run
      if: inputs.mode != 'install'
      shell: bash
      env:
        PROFDUEL_ACTION_MODE: ${{ inputs.mode }}
        PROFDUEL_ACTION_CONFIG: ${{ inputs.config }}
        PROFDUEL_ACTION_BUDGET: ${{ inputs.budget }}
        PROFDUEL_ACTION_ARGUMENTS: ${{ inputs.arguments }}
        PROFDUEL_ACTION_FROM: ${{ inputs.from }}
        PROFDUEL_ACTION_INCONCLUSIVE: ${{ inputs.inconclusive }}
        PROFDUEL_TOKEN: ${{ inputs.token }}
      run: exec bash "$GITHUB_ACTION_PATH/run.sh"

    # Saved by a step of its own, since a regression fails the job, and the fix needs the cache.
    - name: Keep the base build
      if: ${{ !cancelled() && steps.base.outcome == 'success' && steps.base.outputs.cache-hit != 'true' && steps.run.outputs.verdict != 'error' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/profduel-cache
        key: ${{ steps.base.outputs.cache-primary-key }}

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' && steps.run.outputs.folder != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.folder }}
        if-no-files-found: ignore
        overwrite: true
