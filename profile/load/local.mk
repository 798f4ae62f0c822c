libprofile_a_SOURCES += \
	profile/load/dataset_load.c \
	profile/load/dataset_load.h \
	profile/load/dataset_read.c \
	profile/load/dataset_read.h \
	profile/load/dataset_resolve.c \
	profile/load/dataset_resolve.h \
	profile/load/merge.c \
	profile/load/merge.h \
	profile/load/profile_files.c \
	profile/load/profile_files.h \
	profile/load/sample_count.c \
	profile/load/sample_count.h
