libgate_a_SOURCES += \
	gate/config/config.c \
	gate/config/config.h \
	gate/config/yaml_keys.c \
	gate/config/yaml_keys.h

check_PROGRAMS += tests/unit/config_test
