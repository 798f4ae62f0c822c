libreplay_a_SOURCES += \
	replay/traffic/capture.h
