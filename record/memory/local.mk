librecord_a_SOURCES += \
	record/memory/alloc_file.h \
	record/memory/growth.c \
	record/memory/growth.h \
	record/memory/shim_sampler.c \
	record/memory/shim_sampler.h

# Loaded into users' programs, so it has no sanitizer and needs only libc and libm. The program
# looks for it in ../lib/profduel, whatever libdir is.
shimdir = $(exec_prefix)/lib/profduel
shim_PROGRAMS = libprofduel-alloc.so
libprofduel_alloc_so_SOURCES = \
	record/memory/shim.c \
	record/memory/alloc_table.c \
	record/memory/alloc_table.h
libprofduel_alloc_so_CFLAGS = -std=c11 -pthread $(STRICT_CFLAGS) -fPIC -fvisibility=hidden \
	-fno-builtin -fasynchronous-unwind-tables
libprofduel_alloc_so_LDFLAGS = -shared -static-libgcc -Wl,--as-needed,-z,now,--exclude-libs,ALL
libprofduel_alloc_so_LDADD =

check_PROGRAMS += tests/unit/growth_test
check_PROGRAMS += tests/unit/leak_trend_test
check_PROGRAMS += tests/unit/wait_table_test
