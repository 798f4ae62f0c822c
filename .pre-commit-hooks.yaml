- id: profduel
  name: profduel
  description: Stops a push that makes the service more expensive. Needs profduel on PATH.
  entry: ci-templates/hook/pre-push
  language: script
  # pre-commit 3.2 renamed this stage to pre-push, and still takes the old name.
  stages: [push]
  always_run: true
  pass_filenames: false
  verbose: true
