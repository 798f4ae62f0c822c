libgate_a_SOURCES += \
	gate/forge/actions_run.c \
	gate/forge/actions_run.h \
	gate/forge/annotations.c \
	gate/forge/annotations.h \
	gate/forge/api.c \
	gate/forge/api.h \
	gate/forge/base.c \
	gate/forge/ci.c \
	gate/forge/ci.h \
	gate/forge/comment.c \
	gate/forge/comment.h \
	gate/forge/describe.c \
	gate/forge/driver.h \
	gate/forge/forge.h \
	gate/forge/github.c \
	gate/forge/gitlab.c \
	gate/forge/post.c \
	gate/forge/step.c \
	gate/forge/step.h
