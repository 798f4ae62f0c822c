libreplay_a_SOURCES += \
	replay/load/counts.c \
	replay/load/counts.h \
	replay/load/credentials.c \
	replay/load/credentials.h \
	replay/load/driver.h \
	replay/load/equal_work.c \
	replay/load/exchange.c \
	replay/load/exchange.h \
	replay/load/field_values.c \
	replay/load/field_values.h \
	replay/load/generator.c \
	replay/load/http1_transport.c \
	replay/load/http2_session.c \
	replay/load/http2_session.h \
	replay/load/http2_transport.c \
	replay/load/http_client.c \
	replay/load/http_client.h \
	replay/load/http_driver.c \
	replay/load/link_plan.c \
	replay/load/link_plan.h \
	replay/load/link_state.c \
	replay/load/link_state.h \
	replay/load/login.c \
	replay/load/login.h \
	replay/load/operation_count.c \
	replay/load/operation_count.h \
	replay/load/plain_command.c \
	replay/load/request_list.c \
	replay/load/request_list.h \
	replay/load/request_selection.c \
	replay/load/request_selection.h \
	replay/load/response_log.c \
	replay/load/response_log.h \
	replay/load/same_cpu.c \
	replay/load/same_cpu.h \
	replay/load/settings.c \
	replay/load/settings.h \
	replay/load/tcp_stream.c \
	replay/load/tcp_stream.h \
	replay/load/time_slice.c \
	replay/load/time_slice.h \
	replay/load/transport.h \
	replay/load/workload.c \
	replay/load/workload.h

check_PROGRAMS += tests/unit/http_client_test tests/unit/operation_count_test
