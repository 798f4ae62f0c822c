libprofile_a_SOURCES += \
	profile/format/folded.c \
	profile/format/format.c \
	profile/format/format.h \
	profile/format/origin.c \
	profile/format/origin.h \
	profile/format/pprof_index.c \
	profile/format/pprof_index.h \
	profile/format/pprof_prune.c \
	profile/format/pprof_prune.h \
	profile/format/pprof_read.c \
	profile/format/pprof_schema.h \
	profile/format/pprof_write.c \
	profile/format/reader.c \
	profile/format/reader.h
