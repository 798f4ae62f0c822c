libgate_a_SOURCES += \
	gate/forge/forge.h \
	gate/forge/post_command.c \
	gate/forge/settings.c \
	gate/forge/settings.h
