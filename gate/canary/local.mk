libgate_a_SOURCES += \
	gate/canary/counter.c \
	gate/canary/counter.h \
	gate/canary/fleet.c \
	gate/canary/fleet.h \
	gate/canary/instances.c \
	gate/canary/instances.h

check_PROGRAMS += tests/unit/counter_test tests/unit/instances_test

canarytemplatesdir = $(pkgdatadir)/canary
dist_canarytemplates_DATA = ci-templates/canary/argo-rollouts.yml ci-templates/canary/flagger.yml
collecttemplatesdir = $(pkgdatadir)/collect
dist_collecttemplates_DATA = \
	ci-templates/collect/cronjob.yml \
	ci-templates/collect/daemonset.yml \
	ci-templates/collect/profduel-agent.service \
	ci-templates/collect/profduel-collect.service
