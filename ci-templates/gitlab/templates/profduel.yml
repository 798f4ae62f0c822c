# Judges every merge request, merged result and merge train. Include it as a component, or as a
# local file. To comment, it needs an access token in the variable PROFDUEL_TOKEN.
spec:
  inputs:
    name:
      description: The job's name; each service needs its own
      default: profduel
    stage:
      description: One of the pipeline's stages; every pipeline has .post
      default: test
    pipeline:
      description: >-
        The kind of pipeline that the project's tests run in. A second pipeline with only this job
        in it would decide alone whether a merge request may be merged.
      options: [merge_request, branch]
      default: merge_request
    image:
      description: An image with git and what the service needs to build and run
      default: buildpack-deps:bookworm
    config:
      default: .profduel.yml
    arguments:
      description: More arguments for `profduel check`, split at white space
      default: ""
    url:
      description: The URL or path of a profduel tarball, if the image has no profduel on PATH
      default: $PROFDUEL_URL
    sha256:
      description: The tarball's checksum
      default: $PROFDUEL_SHA256
---
"$[[ inputs.name ]]":
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  interruptible: true
  rules:
    - if: $PROFDUEL_JOB_PIPELINE == "merge_request" && $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $PROFDUEL_JOB_PIPELINE == "branch" && $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  variables:
    PROFDUEL_JOB_PIPELINE: $[[ inputs.pipeline ]]
    GIT_DEPTH: "0" # The history leads to the nearest commit with a production baseline.
    GIT_SUBMODULE_STRATEGY: recursive
    PROFDUEL_JOB_CONFIG: $[[ inputs.config ]]
    PROFDUEL_JOB_ARGUMENTS: $[[ inputs.arguments ]]
    PROFDUEL_JOB_URL: $[[ inputs.url ]]
    PROFDUEL_JOB_SHA256: $[[ inputs.sha256 ]]
  # GitLab keeps only what is inside the checkout. A dot hides it from most build tools.
  cache:
    key: $[[ inputs.name ]]
    paths: [.profduel-cache]
    when: always
  script:
    - |
      if [ -n "${PROFDUEL_JOB_URL:-}" ]; then
        program=$(mktemp -d)
        case $PROFDUEL_JOB_URL in
        *://*) curl --fail --silent --show-error --location --retry 3 --output "$program/tarball" "$PROFDUEL_JOB_URL" ;;
        *) cp -- "$PROFDUEL_JOB_URL" "$program/tarball" ;;
        esac
        if ! echo "${PROFDUEL_JOB_SHA256:-}  $program/tarball" | sha256sum -c >/dev/null 2>&1; then
          echo "The tarball does not have the checksum that the input sha256 gives" >&2
          exit 2
        fi
        tar -xzf "$program/tarball" -C "$program" --strip-components=1
        export PATH="$program/bin:$PATH"
      elif ! command -v profduel >/dev/null; then
        echo "The image has no profduel: give the inputs url and sha256 of its tarball" >&2
        exit 2
      fi
    # A branch pipeline knows its merge request only as PROJECT!NUMBER, and not its target.
    - |
      if [ "$PROFDUEL_JOB_PIPELINE" = branch ]; then
        git fetch --quiet origin "+refs/heads/$CI_DEFAULT_BRANCH:refs/remotes/origin/$CI_DEFAULT_BRANCH"
        base=$(git merge-base HEAD "origin/$CI_DEFAULT_BRANCH")
        export CI_COMMIT_BEFORE_SHA="$base" CI_MERGE_REQUEST_DIFF_BASE_SHA="$base"
        first=${CI_OPEN_MERGE_REQUESTS:-}
        first=${first%%,*}
        case $first in "$CI_PROJECT_PATH"!*) export CI_MERGE_REQUEST_IID="${first##*!}" ;; esac
      fi
    - |
      set -f
      profduel check --post --config "$PROFDUEL_JOB_CONFIG" --cache .profduel-cache \
        --out profduel-out ${PROFDUEL_JOB_ARGUMENTS:-} || exit $?
  allow_failure:
    exit_codes: [3] # inconclusive
  artifacts:
    when: always
    expire_in: 2 weeks
    paths: [profduel-out]
    reports:
      codequality: profduel-out/codequality.json
      junit: profduel-out/junit.xml

# The Code Quality widget shows nothing unless the target branch has a report too.
"$[[ inputs.name ]]-target":
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_STRATEGY: none
  # It has no checkout, so the project's defaults would fail here.
  before_script: []
  after_script: []
  services: []
  cache: []
  dependencies: []
  script:
    - echo '[]' >profduel-codequality.json
  artifacts:
    reports:
      codequality: profduel-codequality.json
