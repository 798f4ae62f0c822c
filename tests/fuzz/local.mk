# Each fuzz target is a test too: replay/main.c feeds it its seeds, and all that once broke it.
# Under scripts/fuzz, libFuzzer's main() is found first.
check_LIBRARIES = libfuzzreplay.a
libfuzzreplay_a_SOURCES = tests/fuzz/replay/main.c

check_PROGRAMS += tests/fuzz/accept tests/fuzz/capture tests/fuzz/config tests/fuzz/counter \
	tests/fuzz/function_name tests/fuzz/go_table tests/fuzz/jit_map tests/fuzz/listing \
	tests/fuzz/function_range tests/fuzz/patch tests/fuzz/profile tests/fuzz/recording \
	tests/fuzz/result tests/fuzz/store_reply
check_PROGRAMS += tests/fuzz/calls tests/fuzz/http_protocol tests/fuzz/mysql_protocol \
	tests/fuzz/postgres_protocol tests/fuzz/redis_protocol tests/fuzz/sql
check_PROGRAMS += tests/fuzz/http2
tests_fuzz_store_reply_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=http_send,--wrap=clock_wall_ns

# Not the whole folder: the build has one of that name, whose objects would be taken too.
EXTRA_DIST += tests/fuzz/README.md tests/fuzz/protocol.h tests/fuzz/rounds tests/fuzz/seeds
