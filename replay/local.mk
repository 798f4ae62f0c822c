libreplay_a_SOURCES += \
	replay/budget.c \
	replay/budget.h \
	replay/count_pass.c \
	replay/count_pass.h \
	replay/cpu_meter.c \
	replay/cpu_meter.h \
	replay/first_pass.c \
	replay/first_pass.h \
	replay/generator_pilot.c \
	replay/generator_pilot.h \
	replay/idle_pair.c \
	replay/idle_pair.h \
	replay/instance.c \
	replay/instance.h \
	replay/phase_round.c \
	replay/phase_round.h \
	replay/pilot.c \
	replay/pilot.h \
	replay/pinning.c \
	replay/pinning.h \
	replay/port.c \
	replay/port.h \
	replay/round.c \
	replay/round.h \
	replay/route_windows.c \
	replay/route_windows.h \
	replay/service.c \
	replay/service.h \
	replay/turns.c \
	replay/turns.h \
	replay/warmup.c \
	replay/warmup.h

check_PROGRAMS += tests/unit/budget_test
