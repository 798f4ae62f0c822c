libgate_a_SOURCES += \
	gate/config/check_settings.c \
	gate/config/check_settings.h \
	gate/config/config.c \
	gate/config/config.h \
	gate/config/forge_settings.c \
	gate/config/forge_settings.h \
	gate/config/option_words.c \
	gate/config/option_words.h \
	gate/config/policy_settings.c \
	gate/config/policy_settings.h \
	gate/config/yaml_keys.c \
	gate/config/yaml_keys.h

check_PROGRAMS += tests/unit/config_test
