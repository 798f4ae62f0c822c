libutil_a_SOURCES += \
	util/alloc.c \
	util/alloc.h \
	util/arena.c \
	util/arena.h \
	util/buffer.c \
	util/buffer.h \
	util/clock.c \
	util/clock.h \
	util/digest.c \
	util/digest.h \
	util/embed.h \
	util/error.c \
	util/error.h \
	util/file.c \
	util/file.h \
	util/http.c \
	util/http.h \
	util/input.c \
	util/input.h \
	util/intern.c \
	util/intern.h \
	util/json.c \
	util/json.h \
	util/macros.h \
	util/options.c \
	util/options.h \
	util/pipeline.c \
	util/pipeline.h \
	util/process.c \
	util/process.h \
	util/procfs.c \
	util/procfs.h \
	util/proctree.c \
	util/proctree.h \
	util/protobuf.c \
	util/protobuf.h \
	util/random.h \
	util/scratch.c \
	util/scratch.h \
	util/secret.c \
	util/secret.h \
	util/sockets.c \
	util/sockets.h \
	util/strlist.c \
	util/strlist.h \
	util/supervisor.c \
	util/supervisor.h \
	util/text.c \
	util/text.h \
	util/units.c \
	util/units.h

check_PROGRAMS += \
	tests/unit/pipeline_test \
	tests/unit/procfs_test \
	tests/unit/protobuf_test \
	tests/unit/util_test
