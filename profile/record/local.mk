libprofile_a_SOURCES += \
	profile/record/recorder.h \
	profile/record/sampler.h
