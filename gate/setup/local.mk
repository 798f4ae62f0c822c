libgate_a_SOURCES += \
	gate/setup/capture_search.c \
	gate/setup/dependency_search.c \
	gate/setup/dependency_search.h \
	gate/setup/diagnose_recording.c \
	gate/setup/diagnostics.c \
	gate/setup/diagnostics.h \
	gate/setup/port_option.c \
	gate/setup/port_option.h \
	gate/setup/project.c \
	gate/setup/project.h \
	gate/setup/templates.c \
	gate/setup/templates.h \
	gate/setup/trial.c \
	gate/setup/trial.h

# A lone copy of the program can still write the templates.
embedded_templates = \
	ci-templates/gitea/profduel.yml \
	ci-templates/github/action/action.yml \
	ci-templates/github/action/install.sh \
	ci-templates/github/action/run.sh \
	ci-templates/github/workflows/profduel-forks.yml \
	ci-templates/github/workflows/profduel.yml \
	ci-templates/gitlab/templates/profduel.yml \
	ci-templates/hook/pre-push

gate/setup/templates.$(OBJEXT): $(embedded_templates)
