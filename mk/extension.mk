# The extension, by PGXS, and the installation of its engine.
#
#   make install-script   regenerates the install script from its template
#   WERROR=1              warnings are errors

# Without this, make would find no rules but the engine's, and build only that.
ifeq ($(wildcard $(shell $(PG_CONFIG) --includedir-server 2>/dev/null)/postgres.h),)
$(error $(PG_CONFIG) $(if $(shell command -v $(PG_CONFIG)),has no server headers,was not found). \
	Install PostgreSQL's server headers, which on Debian and Ubuntu are postgresql-server-dev-VERSION, \
	or give PG_CONFIG=/path/to/pg_config)
endif

MODULE_big = gpujoin
EXTENSION = gpujoin
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(ROOT)/gpujoin.control)
EXTENSION_SCRIPT := install/gpujoin--$(EXTENSION_VERSION).sql
DATA = $(sort $(EXTENSION_SCRIPT) $(patsubst $(ROOT)/%,%,$(wildcard $(ROOT)/install/gpujoin--*.sql)))

# Absolute names keep an out-of-tree build from finding another server's objects through VPATH.
LIBRARY_BUILD := $(CURDIR)/build/library
LIBRARY_SOURCES := $(sort $(filter-out $(ROOT)/src/engine/%,$(shell find $(ROOT)/src -name '*.c')))
OBJS = $(LIBRARY_SOURCES:$(ROOT)/src/%.c=$(LIBRARY_BUILD)/%.o)

PG_CPPFLAGS = -I$(ROOT)/src
PG_CFLAGS = -ffp-contract=off -fno-math-errno -fno-delete-null-pointer-checks $(if $(WERROR),-Werror)
SHLIB_LINK = -lm -ldl
EXTRA_CLEAN = $(LIBRARY_BUILD) $(ENGINE_BUILD) $(BUILD_CHOICES)

# A test named EXTENSION_* runs only where that extension is installed.
OPTIONAL_EXTENSIONS := cube postgis postgres_fdw vector
ABSENT_EXTENSIONS := $(foreach name,$(OPTIONAL_EXTENSIONS),$(if \
	$(wildcard $(shell $(PG_CONFIG) --sharedir)/extension/$(name).control),,$(name)))
ALL_TESTS := $(sort $(basename $(notdir $(wildcard $(ROOT)/sql/*.sql))))
SKIPPED_TESTS := $(filter $(addsuffix _%,$(ABSENT_EXTENSIONS)),$(ALL_TESTS))
REGRESS = setup $(filter-out setup $(SKIPPED_TESTS),$(ALL_TESTS))

# Nothing here gains from being inlined by the JIT, which could also fuse the exact arithmetic.
override with_llvm = no

ifneq ($(CURDIR),$(ROOT))
VPATH = $(ROOT)
endif

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
include $(ROOT)/mk/engine.mk

.PHONY: install-engine uninstall-engine install-script check-install-script report-skipped \
	record-choices FORCE

program_path = $(if $(1),$(abspath $(shell command -v $(1))))

all: $(ENGINE) record-choices

record-choices:
	@mkdir -p $(dir $(BUILD_CHOICES))
	@choices=$$(printf '%s ?= %s\n' PG_CONFIG '$(call program_path,$(PG_CONFIG))' \
		NVCC '$(call program_path,$(NVCC))' CUDA_ARCHS '$(strip $(CUDA_ARCHS))' | grep -v 'ARCHS ?= $$'); \
		echo "$$choices" | cmp -s - $(BUILD_CHOICES) || echo "$$choices" >$(BUILD_CHOICES)

# They go over every coordinate of a table. An index that may wrap keeps a loop from being vectorized.
$(LIBRARY_BUILD)/columns/position.o $(LIBRARY_BUILD)/columns/distance_expr.o: \
	CFLAGS += $(CFLAGS_VECTORIZE) -fno-wrapv

$(LIBRARY_BUILD)/%.o: $(ROOT)/src/%.c $(LIBRARY_BUILD)/server
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

# Changes when the build turns to another server, so that everything is compiled again.
$(LIBRARY_BUILD)/server: FORCE
	@mkdir -p $(@D)
	@echo '$(VERSION) $(includedir_server)' | cmp -s - $@ || echo '$(VERSION) $(includedir_server)' >$@

-include $(OBJS:.o=.d)

install: install-engine
install-engine: $(ENGINE) installdirs
	$(INSTALL_PROGRAM) $(ENGINE) '$(DESTDIR)$(pkglibdir)/gpujoin-engine'
	@echo 'Installed gpujoin $(EXTENSION_VERSION) $(if $(NVCC),with CUDA,without CUDA: joins will run on the CPU alone).'

uninstall: uninstall-engine
uninstall-engine:
	rm -f '$(DESTDIR)$(pkglibdir)/gpujoin-engine'

EXPAND_TEMPLATE = awk -f $(ROOT)/install/expand.awk $(ROOT)/install/gpujoin.sql.in

install-script:
	$(EXPAND_TEMPLATE) >$(ROOT)/$(EXTENSION_SCRIPT)

check-install-script:
	@$(EXPAND_TEMPLATE) | diff -u $(ROOT)/$(EXTENSION_SCRIPT) - || \
		{ echo '$(EXTENSION_SCRIPT) does not match its template: run make install-script'; exit 1; }

report-skipped:
	@$(foreach test,$(SKIPPED_TESTS),echo 'SKIPPED $(test): its extension is not installed';) :

installcheck: check-install-script report-skipped
