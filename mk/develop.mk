# The targets of a developer, such as test, bench and lint. docs/development.md has their options.
#
# Each installs what is missing and then hands over to a script. The scripts that need a server
# call make again to build the extension, so their recipes begin with + to share the job slots.

# DATA is also PGXS's list of files to install, which ours must not replace.
MAKEOVERRIDES := $(filter-out DATA=%,$(MAKEOVERRIDES))
unexport DATA
export PG_CONFIG

quote = '$(subst ','\'',$(1))'
option = $(if $(value $(2)),--$(1)=$(call quote,$(value $(2))))

# $(call run,NEEDS,MODULE)
run = python=$$($(ROOT)/scripts/install-missing $(1) psycopg) && \
	PYTHONPATH="$(ROOT)/scripts:$(ROOT)$${PYTHONPATH:+:$$PYTHONPATH}" \
	exec "$$python" -u -m harness $(2)

.PHONY: demo test test-all test-foreign test-sqlsmith test-fuzz bench lint format dist deb
.NOTPARALLEL:

demo:
	+@$(call run,postgres $(if $(CITIES),,cities),demo) $(call option,cities,CITIES)

needs_orms = $(findstring orms,$(or $(SUITES),$(if $(findstring orms,$(WITHOUT)),,$(@:test-all=orms))))

test test-all:
	+@$(call run,postgres numpy pytest geographiclib $(if $(DATA),sklearn) $(needs_orms),suites) \
		$(if $(filter test-all,$@),--all) \
		$(call option,device,DEVICE) $(call option,data,DATA) \
		$(call option,suites,SUITES) $(call option,without,WITHOUT) $(call option,keyword,K) \
		$(call option,workers,WORKERS) $(call option,seed,SEED) $(call option,cases,CASES) \
		$(call option,one-in,ONE_IN) $(call option,expected-skips,EXPECTED_SKIPS)

test-foreign:
	+@$(call run,postgres,foreign_suites) $(SUITES)

test-sqlsmith:
	+@$(call run,postgres sqlsmith,sqlsmith) $(or $(SMITH_SECONDS),3600) $(or $(SEED),1)

test-fuzz:
	@$(ROOT)/scripts/install-missing postgres libfuzzer >/dev/null && mkdir -p $(ROOT)/build/fuzz/corpus
	cd $(ROOT) && clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-D_GNU_SOURCE -Isrc -isystem "$$($(PG_CONFIG) --includedir-server)" \
		-o build/fuzz/geometry test/fuzz/geometry.c src/columns/geometry.c src/columns/shape.c
	cd $(ROOT)/build/fuzz && ./geometry -verbosity=0 -print_funcs=0 -print_final_stats=1 -use_value_profile=1 \
		-max_len=600 -seed=$(or $(SEED),1) -max_total_time=$(or $(FUZZ_SECONDS),60) corpus

bench:
	+@$(call run,postgres numpy scipy $(if $(findstring cluster,$(JOBS)),sklearn),bench) \
		$(call option,device,DEVICE) $(call option,data,DATA) \
		$(call option,jobs,JOBS) $(call option,peers,PEERS) $(call option,tuned,TUNED) \
		$(call option,phases,PHASES) $(call option,scale,SCALE) $(call option,load,LOAD) \
		$(call option,slowdowns,SLOWDOWNS) $(call option,missed,MISSED) \
		$(call option,layers,LAYERS) $(call option,sentences,SENTENCES) \
		$(call option,seed,SEED) $(call option,joins,JOINS) \
		$(call option,sql,SQL) $(call option,shell,RUN)

lint format:
	@python=$$($(ROOT)/scripts/install-missing postgres linters numpy psycopg ruff mypy) && \
		$(ROOT)/scripts/lint $@ "$$python"

# The source archive for PGXN, of the last commit.
dist:
	@name=gpujoin-$$(sed -n "s/^default_version = '\(.*\)'/\1/p" $(ROOT)/gpujoin.control) && \
		mkdir -p $(ROOT)/build && \
		git -C $(ROOT) archive --prefix=$$name/ --output=build/$$name.zip HEAD && \
		echo build/$$name.zip

deb:
	@$(ROOT)/scripts/install-missing postgres packaging >/dev/null && $(ROOT)/scripts/build-deb
