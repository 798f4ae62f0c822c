libprofile_a_SOURCES += \
	profile/record/runtime/runtime.h
