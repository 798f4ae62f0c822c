libreplay_a_SOURCES += \
	replay/dependency/server/address.c \
	replay/dependency/server/address.h \
	replay/dependency/server/command.c \
	replay/dependency/server/mysql.c \
	replay/dependency/server/postgres.c \
	replay/dependency/server/server.c \
	replay/dependency/server/server.h \
	replay/dependency/server/shared_redis.c
