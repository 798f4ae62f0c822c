libreplay_a_SOURCES += \
	replay/dependency/dependencies.c \
	replay/dependency/dependencies.h \
	replay/dependency/forwarder.c \
	replay/dependency/forwarder.h \
	replay/dependency/http_server.c \
	replay/dependency/http_server.h \
	replay/dependency/listener.c \
	replay/dependency/listener.h \
	replay/dependency/relay.c \
	replay/dependency/relay.h \
	replay/dependency/settings.c \
	replay/dependency/settings.h \
	replay/dependency/stub.c \
	replay/dependency/stub.h \
	replay/dependency/tally.c \
	replay/dependency/tally.h \
	replay/dependency/variables.c \
	replay/dependency/variables.h

check_PROGRAMS += tests/unit/calls_test tests/unit/protocol_test
