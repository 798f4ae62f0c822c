libgate_a_SOURCES += \
	gate/git/change.c \
	gate/git/change.h \
	gate/git/checkout.c \
	gate/git/function_range.c \
	gate/git/function_range.h \
	gate/git/history.c \
	gate/git/internal.h \
	gate/git/objects.c \
	gate/git/objects.h \
	gate/git/patch.c \
	gate/git/patch.h \
	gate/git/path_pattern.c \
	gate/git/path_pattern.h \
	gate/git/program.c \
	gate/git/program.h \
	gate/git/remote.c \
	gate/git/remote.h \
	gate/git/repo.c \
	gate/git/repo.h \
	gate/git/revision.c \
	gate/git/source_path.c \
	gate/git/source_path.h \
	gate/git/submodule.c \
	gate/git/submodule.h \
	gate/git/tree_file.c

check_PROGRAMS += tests/unit/change_test
check_PROGRAMS += tests/unit/repo_test
