libgate_a_SOURCES += \
	gate/git/change.h \
	gate/git/repo.h
