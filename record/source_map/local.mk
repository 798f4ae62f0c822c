librecord_a_SOURCES += \
	record/source_map/function_name.c \
	record/source_map/function_name.h \
	record/source_map/script_cache.c \
	record/source_map/script_cache.h \
	record/source_map/source_map.c \
	record/source_map/source_map.h

check_PROGRAMS += tests/unit/source_map_test
