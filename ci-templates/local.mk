# The templates are installed under $(pkgdatadir).
nobase_dist_pkgdata_DATA = \
	ci-templates/gitea/profduel.yml \
	ci-templates/github/action/action.yml \
	ci-templates/github/workflows/profduel-baseline.yml \
	ci-templates/github/workflows/profduel-forks.yml \
	ci-templates/github/workflows/profduel-history.yml \
	ci-templates/github/workflows/profduel-sharded.yml \
	ci-templates/github/workflows/profduel.yml \
	ci-templates/gitlab/templates/profduel-history.yml \
	ci-templates/gitlab/templates/profduel.yml

nobase_dist_pkgdata_SCRIPTS = \
	ci-templates/github/action/install.sh \
	ci-templates/github/action/run.sh \
	ci-templates/hook/pre-push

EXTRA_DIST += .dockerignore .pre-commit-hooks.yaml Containerfile \
	ci-templates/canary/Containerfile.flagger
