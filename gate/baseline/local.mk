libgate_a_SOURCES += \
	gate/baseline/backend.h \
	gate/baseline/baseline.c \
	gate/baseline/baseline.h \
	gate/baseline/delivery.c \
	gate/baseline/delivery.h \
	gate/baseline/file_name.c \
	gate/baseline/file_name.h \
	gate/baseline/folder_store.c \
	gate/baseline/git_refs.c \
	gate/baseline/git_refs.h \
	gate/baseline/git_store.c \
	gate/baseline/http_common.c \
	gate/baseline/http_common.h \
	gate/baseline/http_store.c \
	gate/baseline/listing.c \
	gate/baseline/listing.h \
	gate/baseline/parca_store.c \
	gate/baseline/pyroscope_store.c \
	gate/baseline/s3_store.c \
	gate/baseline/series.c \
	gate/baseline/series.h \
	gate/baseline/series_counter.c \
	gate/baseline/series_counter.h \
	gate/baseline/series_query.c \
	gate/baseline/series_query.h \
	gate/baseline/series_store.c \
	gate/baseline/series_store.h \
	gate/baseline/settings.c \
	gate/baseline/settings.h \
	gate/baseline/spool.c \
	gate/baseline/spool.h \
	gate/baseline/store.c \
	gate/baseline/store.h

include gate/agent/local.mk
