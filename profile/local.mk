libprofile_a_SOURCES += \
	profile/dataset.h \
	profile/measure.c \
	profile/measure.h \
	profile/profile.c \
	profile/profile.h

libutil_a_SOURCES += \
	util/protobuf.c \
	util/protobuf.h
