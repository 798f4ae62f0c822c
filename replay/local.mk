libreplay_a_SOURCES += \
	replay/player.h \
	replay/tally.h
