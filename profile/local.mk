libprofile_a_SOURCES += \
	profile/call_tree.c \
	profile/call_tree.h \
	profile/dataset.c \
	profile/dataset.h \
	profile/function_pattern.c \
	profile/function_pattern.h \
	profile/measure.c \
	profile/measure.h \
	profile/measure_type.c \
	profile/measure_type.h \
	profile/number_index.c \
	profile/number_index.h \
	profile/profile.c \
	profile/profile.h

check_PROGRAMS += \
	tests/unit/dataset_test \
	tests/unit/identity_test \
	tests/unit/profile_format_test
