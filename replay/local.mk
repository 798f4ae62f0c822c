libreplay_a_SOURCES += \
	replay/entrant.c \
	replay/entrant.h \
	replay/pacing.c \
	replay/pacing.h \
	replay/plain_command.c \
	replay/plain_command.h \
	replay/player.h \
	replay/port.c \
	replay/port.h \
	replay/round.c \
	replay/round.h \
	replay/scout.c \
	replay/scout.h \
	replay/service.c \
	replay/service.h \
	replay/tally.h \
	replay/turns.c \
	replay/turns.h \
	replay/warmup.c \
	replay/warmup.h

check_PROGRAMS += tests/unit/pacing_test
