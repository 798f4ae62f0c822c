libprofile_a_SOURCES += \
	profile/dataset.h \
	profile/profile.c \
	profile/profile.h
