libreplay_a_SOURCES += \
	replay/dependency/protocol/call_log.c \
	replay/dependency/protocol/call_log.h \
	replay/dependency/protocol/connection.c \
	replay/dependency/protocol/connection.h \
	replay/dependency/protocol/http.c \
	replay/dependency/protocol/mysql.c \
	replay/dependency/protocol/postgres.c \
	replay/dependency/protocol/prepared.c \
	replay/dependency/protocol/protocol.h \
	replay/dependency/protocol/redis.c \
	replay/dependency/protocol/sql.c \
	replay/dependency/protocol/sql.h
