libreplay_a_SOURCES += \
	replay/traffic/access_log.c \
	replay/traffic/access_log.h \
	replay/traffic/capture.c \
	replay/traffic/capture.h \
	replay/traffic/encoding.c \
	replay/traffic/encoding.h \
	replay/traffic/filter.c \
	replay/traffic/filter.h \
	replay/traffic/formats.h \
	replay/traffic/gor.c \
	replay/traffic/gor.h \
	replay/traffic/har.c \
	replay/traffic/har.h \
	replay/traffic/har_body.c \
	replay/traffic/http1.c \
	replay/traffic/http1.h \
	replay/traffic/http1_connection.c \
	replay/traffic/http1_connection.h \
	replay/traffic/log_json.c \
	replay/traffic/log_text.c \
	replay/traffic/packets.c \
	replay/traffic/pending.c \
	replay/traffic/pending.h \
	replay/traffic/proxy.c \
	replay/traffic/proxy.h \
	replay/traffic/raw_json.c \
	replay/traffic/raw_json.h \
	replay/traffic/record_write.c \
	replay/traffic/record_write.h \
	replay/traffic/request.c \
	replay/traffic/request.h \
	replay/traffic/route.c \
	replay/traffic/route.h \
	replay/traffic/sample.c \
	replay/traffic/sample.h \
	replay/traffic/scrub.c \
	replay/traffic/scrub.h \
	replay/traffic/scrub_text.c \
	replay/traffic/scrub_text.h \
	replay/traffic/sensitive.c \
	replay/traffic/sensitive.h \
	replay/traffic/sink.c \
	replay/traffic/sink.h \
	replay/traffic/target.c \
	replay/traffic/target.h \
	replay/traffic/tcp.c \
	replay/traffic/tcp.h \
	replay/traffic/timestamp.c \
	replay/traffic/timestamp.h \
	replay/traffic/writer.c \
	replay/traffic/writer.h

check_PROGRAMS += \
	tests/unit/request_list_test \
	tests/unit/scrub_test \
	tests/unit/response_log_test
