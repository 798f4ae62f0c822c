# In scheduled pipelines, looks through production's stored profiles and keeps one issue up to date
# with the regressions in them. It needs a project access token in the variable PROFDUEL_TOKEN.
spec:
  inputs:
    name:
      description: The job's name; each service needs its own
      default: profduel-history
    stage:
      default: test
    image:
      description: An image with git and profduel, such as the one that the Containerfile builds
    config:
      default: .profduel.yml
    arguments:
      description: Arguments for `profduel history`, split at white space
      default: --since 60d --new-within 3d
---
"$[[ inputs.name ]]":
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  resource_group: $[[ inputs.name ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    GIT_DEPTH: "0" # To rank the commits of a deploy.
    PROFDUEL_JOB_CONFIG: $[[ inputs.config ]]
    PROFDUEL_JOB_ARGUMENTS: $[[ inputs.arguments ]]
  script:
    - |
      set -f
      profduel history --post --config "$PROFDUEL_JOB_CONFIG" --out profduel-history \
        ${PROFDUEL_JOB_ARGUMENTS:-} || exit $?
  allow_failure:
    exit_codes: [3] # too few profiles yet
  artifacts:
    when: always
    expire_in: 2 weeks
    paths: [profduel-history]
