# SPDX-License-Identifier: GPL-2.0
# Tests of the core that need no guest. See docs/internals/testing.md.
SEED ?= 1
SOAK_CUTS ?= 1000000
MUTANT_CUTS ?= 200000
MUTANTS ?= *
FUZZ_SECONDS ?= 300
FUZZ_CC ?= clang

HOST := $(BUILD)/host
HOST_FLAGS := $(USER_CPPFLAGS) -Itools/lib -Itests/sim -Itests/unit $(WARNINGS) -Werror -g -MMD -MP
HOST_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# The sanitizer knows no fences, so what it finds ordered is so without them.
HOST_RACE := -O1 -fsanitize=thread -Wno-tsan
HOST_HOLD := -O1 -fno-builtin-memset -Wl,--wrap=memset
HOST_COUNT := -fsanitize-coverage=trace-pc
HOST_BUILD = $(MAKE) --no-print-directory -s -j$(shell nproc)

HOST_CORE := $(CORE_SOURCES) $(RUNTIME_SOURCES)
HOST_FIXTURE := tests/sim/tuning.c tests/unit/fixture.c tests/unit/ramdisk.c $(HOST_CORE)
SIM_SOURCES := $(wildcard tests/sim/*.c) $(HOST_CORE)
UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c) $(HOST_FIXTURE))
HARNESS_SOURCES := tests/unit/main.c tests/unit/steps.c $(HOST_FIXTURE)
RACE_SOURCES := tests/locking/race_test.c $(HARNESS_SOURCES)
HOLD_SOURCES := tests/locking/hold_test.c $(HARNESS_SOURCES)
UNIT_LIBS := -lcmocka -lz -pthread
FUZZ_SOURCES := tests/fuzz/metadata.c $(HOST_FIXTURE) \
	$(addprefix tools/lib/,registry/origins.c util/atomic_file.c util/cli.c util/text.c) \
	tools/lib/util/progress.c tools/warm/packet.c tools/warm/remote.c
LOCKING_TESTS := $(HOST)/racing/race $(HOST)/counted/hold
FUZZERS := $(patsubst tests/fuzz/%.c,$(HOST)/fuzz/%,$(wildcard tests/fuzz/*_fuzz.c))

host_objects = $(patsubst %.c,$(HOST)/$1/%.o,$2)

# $(call host_flavour,name,compiler and flags) makes the rules for the programs in $(HOST)/name.
define host_flavour
$(HOST)/$1/%.o: %.c
	@mkdir -p $$(@D)
	@$2 $(HOST_FLAGS) $$(HOST_EXTRA) -c -o $$@ $$<
$(HOST)/$1/sim: $(call host_objects,$1,$(SIM_SOURCES))
	@$2 -o $$@ $$^ $(CORE_LIBS)
$(HOST)/$1/unit: $(call host_objects,$1,$(UNIT_SOURCES))
$(HOST)/$1/race: $(call host_objects,$1,$(RACE_SOURCES))
$(HOST)/$1/hold: $(call host_objects,$1,$(HOLD_SOURCES))
$(addprefix $(HOST)/$1/,unit race hold):
	@$2 -o $$@ $$^ $(CORE_LIBS) $(UNIT_LIBS)
endef

$(eval $(call host_flavour,fast,$(CC) -O2 -fno-builtin-memset))
$(eval $(call host_flavour,checked,$(CC) -O1 $(HOST_SANITIZE)))
$(eval $(call host_flavour,racing,$(CC) $(HOST_RACE)))
$(eval $(call host_flavour,counted,$(CC) $(HOST_HOLD)))
$(eval $(call host_flavour,coverage,$(CC) -O0 --coverage))
$(eval $(call host_flavour,fuzz,$(FUZZ_CC) -O1 $(HOST_SANITIZE) -fsanitize=fuzzer-no-link))

# Tracing the harness would only slow the fuzzers down.
$(call host_objects,fuzz,$(filter-out $(CORE_SOURCES),$(HOST_FIXTURE))): \
	HOST_EXTRA := -fno-sanitize=fuzzer-no-link

$(call host_objects,counted,$(CORE_SOURCES)): HOST_EXTRA := $(HOST_COUNT)

# Checking the switch of threads finds nothing, and takes a third of the time.
$(HOST)/checked/dm-gpucache/user/threads.o: HOST_EXTRA := -fno-sanitize=address

$(FUZZERS): $(HOST)/fuzz/%: $(call host_objects,fuzz,tests/fuzz/%.c $(FUZZ_SOURCES))
	@$(FUZZ_CC) $(HOST_SANITIZE) -fsanitize=fuzzer -o $@ $^ $(CORE_LIBS)

.PHONY: test-host soak-host mutants fuzz coverage image

test-host: test-deps
	@$(HOST_BUILD) $(HOST)/checked/unit $(HOST)/checked/sim $(LOCKING_TESTS) $(FUZZERS)
	@tests/rig/total 'SEED=$(SEED) $(HOST)/checked/unit' \
		$(LOCKING_TESTS:%='SEED=$(SEED) %') \
		'$(HOST)/checked/sim --seed $(SEED) --cuts 20000' tests/layers/selftest \
		$(FUZZERS:%='tests/fuzz/run % -seed=$(SEED) -runs=1000')

soak-host: test-deps
	@$(HOST_BUILD) $(HOST)/fast/sim
	@$(HOST)/fast/sim --seed $(SEED) --cuts $(SOAK_CUTS)

# $(call hunter,program,flavour,flags,sources) tells tests/mutants/run how that test is built.
hunter = $1_folder=$(HOST)/$2 $1_objects='$(call host_objects,$2,$4)' \
	$1_compile='$(CC) $3 $(subst ',,$(USER_CPPFLAGS))'

mutants: test-deps
	@$(HOST_BUILD) $(HOST)/fast/sim $(HOST)/fast/unit $(LOCKING_TESTS)
	@$(call hunter,sim,fast,-O2,$(SIM_SOURCES)) $(call hunter,unit,fast,-O2,$(UNIT_SOURCES)) \
		$(call hunter,race,racing,$(HOST_RACE),$(RACE_SOURCES)) \
		$(call hunter,hold,counted,$(HOST_HOLD) $(HOST_COUNT),$(HOLD_SOURCES)) \
		LIBS='$(CORE_LIBS) $(UNIT_LIBS)' MUTANT_CUTS=$(MUTANT_CUTS) \
		tests/mutants/run $(HOST)/mutants '$(MUTANTS)'

fuzz: test-deps
	@$(HOST_BUILD) $(FUZZERS)
	@tests/rig/total $(FUZZERS:%='tests/fuzz/run % -max_total_time=$(FUZZ_SECONDS)')

coverage: test-deps
	@$(HOST_BUILD) $(HOST)/coverage/unit $(HOST)/coverage/sim
	@find $(HOST)/coverage -name '*.gcda' -delete
	@$(HOST)/coverage/unit >/dev/null 2>&1 && $(HOST)/coverage/sim >/dev/null
	@gcovr --root . --filter dm-gpucache/core/ --branches --print-summary $(HOST)/coverage

$(HOST)/fast/generate: $(call host_objects,fast,tests/images/generate.c $(HOST_FIXTURE))
	@$(CC) -o $@ $^ $(CORE_LIBS) -lz

# For a new format version. The image of a released one must stay as it is.
image: $(HOST)/fast/generate
	@test -n "$(FORMAT)" || { echo "Usage: make image FORMAT=<the new version>" >&2; exit 2; }
	$< tests/images/v$(FORMAT)-ssd.img.gz tests/images/v$(FORMAT)-origin.img.gz

-include $(wildcard $(HOST)/*/*/*/*.d $(HOST)/*/*/*/*/*.d)
