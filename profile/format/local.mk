libprofile_a_SOURCES += \
	profile/format/format.h
