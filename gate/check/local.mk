libgate_a_SOURCES += \
	gate/check/calibration.c \
	gate/check/calibration.h \
	gate/check/check_command.c \
	gate/check/hearing.c \
	gate/check/hearing.h \
	gate/check/job.h \
	gate/check/latencies.c \
	gate/check/latencies.h \
	gate/check/measure.c \
	gate/check/measures.c \
	gate/check/measures.h \
	gate/check/merge.c \
	gate/check/production.c \
	gate/check/recording.c \
	gate/check/recording.h \
	gate/check/same_files.c \
	gate/check/same_files.h \
	gate/check/settings.c \
	gate/check/settings.h \
	gate/check/soak.c \
	gate/check/soak.h \
	gate/check/sources.c \
	gate/check/survey_run.c \
	gate/check/survey_run.h \
	gate/check/trees.c \
	gate/check/venue.c \
	gate/check/venue.h
