# make && make install   the extension and its engine
# make test, bench, lint and the other targets of a developer are in mk/develop.mk

ROOT := $(patsubst %/,%,$(dir $(abspath $(firstword $(MAKEFILE_LIST)))))

# sudo changes PATH, so these goals take the compiler and the server that the last build took.
BUILD_CHOICES := $(CURDIR)/build/choices.mk
ifneq ($(filter install uninstall,$(MAKECMDGOALS)),)
-include $(wildcard $(BUILD_CHOICES))
endif
PG_CONFIG ?= pg_config

.DEFAULT_GOAL := all

# These goals install what is missing, so they cannot count on PGXS being there.
ifneq ($(filter test test-all test-foreign test-sqlsmith test-fuzz demo bench lint format dist deb,$(MAKECMDGOALS)),)
include $(ROOT)/mk/develop.mk
else ifneq ($(filter engine engine-%,$(MAKECMDGOALS)),)
include $(ROOT)/mk/engine.mk
else
include $(ROOT)/mk/extension.mk
endif
