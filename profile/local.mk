libprofile_a_SOURCES += \
	profile/call_tree.c \
	profile/call_tree.h \
	profile/dataset.c \
	profile/dataset.h \
	profile/function_pattern.c \
	profile/function_pattern.h \
	profile/gather.c \
	profile/gather.h \
	profile/identity/compiled_name.c \
	profile/identity/compiled_name.h \
	profile/identity/inlining.c \
	profile/identity/inlining.h \
	profile/identity/match.c \
	profile/identity/match.h \
	profile/identity/name.c \
	profile/identity/name.h \
	profile/identity/positions.c \
	profile/identity/positions.h \
	profile/identity/role.c \
	profile/identity/role.h \
	profile/identity/scopes.c \
	profile/identity/scopes.h \
	profile/identity/source_files.c \
	profile/identity/source_files.h \
	profile/identity/symbols.c \
	profile/identity/symbols.h \
	profile/measure.c \
	profile/measure.h \
	profile/merge.c \
	profile/merge.h \
	profile/number_index.c \
	profile/number_index.h \
	profile/profile.c \
	profile/profile.h \
	profile/profile_files.c \
	profile/profile_files.h \
	profile/rewrite.c \
	profile/rewrite.h \
	profile/sample_count.c \
	profile/sample_count.h

check_PROGRAMS += \
	tests/unit/dataset_test \
	tests/unit/identity_test \
	tests/unit/profile_format_test
