# Targets: all (the default), setup, demo, test, lint, format, reference, install, uninstall, dist,
# wheel, clean.
#   STATIC=1     for a machine that lacks LuaJIT, libyaml, Jansson and utf8proc: link them into the
#                program, and copy them and NLopt to gpuea-libs/, beside the shared library
#   BOOTSTRAP=F  in a cross build, the file build/bootstrap of a native one
#   CCACHE=ccache  compile through that cache
#   TESTS=FILES  the tests that `make test` runs (default: all)
#   SANITIZE=1   build with ASan and UBSan; give it its own BUILD folder
PREFIX ?= /usr/local
BUILD  ?= build
CFLAGS ?= -O3 -g
PYTHON ?= python3

# Asked of pkg-config only when a recipe runs, which may be after `make setup`.
PACKAGES     := luajit yaml-0.1 jansson libutf8proc
PACKAGE_LIBS  = $(shell pkg-config --libs $(PACKAGES))
# The headers of kernels/ go by their bare names, as a compiler at run time gets them in one set.
KERNEL_INCLUDES := $(addprefix -I,$(wildcard kernels/*))
INCLUDES      = -Isrc $(KERNEL_INCLUDES) $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) nlopt))

# src/cli/main.c says why gcc's OpenMP is linked in.
GOMP = $(if $(findstring clang,$(shell $(CC) --version)),,$(wildcard $(shell $(CC) -print-file-name=libgomp.a)))

# Fusing a multiplication and an addition would make results depend on the device. The program and
# the shared library are linked from the same objects.
EA_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -fopenmp -ffp-contract=off \
            -fno-math-errno -fPIC -fno-semantic-interposition $(INCLUDES)
SYSTEM_LIBS := -lz -ldl -lm
ARCHIVES  = -Xlinker -Bstatic $1 -Xlinker -Bdynamic
EA_LIBS   = $(if $(STATIC),$(call ARCHIVES,$(PACKAGE_LIBS)),$(PACKAGE_LIBS)) $(GOMP) -ledit $(SYSTEM_LIBS)
ifdef SANITIZE
EA_CFLAGS += -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
endif

MPICC   ?= mpicc
PLUGIN  := src/cluster/plugin.c
SOURCES := $(filter-out $(PLUGIN),$(wildcard src/*/*.c))
ifeq ($(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)),)
SOURCES := $(filter-out %_avx2.c %_avx512.c,$(SOURCES))
endif
BASE     := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/embedded_files.o
SIMDS    := portable $(if $(filter %_avx2.c,$(SOURCES)),avx2 avx512)
BUNDLED  := $(foreach real,fp32 fp64,$(SIMDS:%=$(BUILD)/bundled/$(real)_%.o))
OBJECTS  := $(BASE) $(BUNDLED)
ENGINE   := $(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
SONAME   := libgpuea.so.0
EMBEDDED := $(sort $(shell find lua/gpuea lua/compat scripts kernels -type f ! -name '*.pyc') \
                   $(wildcard examples/*.csv) $(patsubst %,examples/%.lua,de ga pso tsp qap \
                     flow-shop vrp max-cut knapsack reader tsplib))

# A file named for an instruction set is built for it, and called only where the processor has it.
AVX2   := -mavx2 -mfma -mbmi2 -mpopcnt
AVX512 := $(AVX2) -mavx512f -mavx512vl -mavx512dq -mavx512bw -mavx512vpopcntdq \
          -mprefer-vector-width=512
SIMD    = $(if $(filter %_avx2.c,$1),$(AVX2))$(if $(filter %_avx512.c,$1),$(AVX512))

.DELETE_ON_ERROR:
.PHONY: all setup demo test lint format reference install uninstall dist python-files wheel clean

all: $(BUILD)/gpuea $(BUILD)/libgpuea.so $(BUILD)/gpuea-mpi.so

# Without it, gpuea runs as ever, but not under mpirun.
$(BUILD)/gpuea-mpi.so: $(PLUGIN) src/cluster/plugin.h | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	! command -v $(MPICC) >/dev/null || $(MPICC) -Wall $(CFLAGS) -shared -fPIC -o $@ $< || \
	    echo "make: going on without MPI" >&2

# Debian's static archives cannot go into a shared library, so that takes copies of the shared ones.
CARRIED := $(if $(STATIC),$(BUILD)/gpuea-libs)

$(BUILD)/gpuea-libs: tools/copy-libraries | $(BUILD)/check-luajit
	tools/copy-libraries $@ $(PACKAGES) nlopt

# Its name changes with STATIC, so that setting or dropping that links again.
LINKING := $(BUILD)/linking-$(if $(STATIC),static,dynamic)

$(LINKING): | $(BUILD)/check-luajit
	rm -f $(BUILD)/linking-*
	touch $@

$(BUILD)/gpuea: $(OBJECTS) $(CARRIED) $(LINKING)
	$(CC) $(EA_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(EA_LIBS)

# It is never unloaded, as LuaJIT calls its pow (see src/base/pow.h).
$(BUILD)/$(SONAME): $(ENGINE) src/api/exports.map $(CARRIED) $(LINKING)
	$(CC) $(EA_CFLAGS) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(ENGINE) $(PACKAGE_LIBS) $(SYSTEM_LIBS) \
	    -Wl,-soname,$(SONAME),--version-script,src/api/exports.map,-z,nodelete \
	    $(if $(CARRIED),-Xlinker -rpath='$$ORIGIN/gpuea-libs')

$(BUILD)/libgpuea.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/fuzz: $(ENGINE) $(BUILD)/t/fuzz/fuzz.o # for t/fuzz/run
	$(CC) $(EA_CFLAGS) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(EA_LIBS)

# Any other status means that it cannot run here, as in a cross build.
$(BUILD)/check-luajit: tools/check-luajit.c | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(CC) $(INCLUDES) $(LDFLAGS) -o $@ $< $(EA_LIBS)
	$@ || [ $$? != 78 ]

$(BUILD)/%.o: %.c Makefile | $(BUILD)/check-luajit
	@mkdir -p $(@D)
	$(CCACHE) $(CC) $(EA_CFLAGS) $(call SIMD,$<) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/embedded_files.c: tools/embed $(EMBEDDED) $(sort $(dir $(EMBEDDED)))
	@mkdir -p $(@D)
	tools/embed $(EMBEDDED) >$@

$(BUILD)/embedded_files.o: $(BUILD)/embedded_files.c | $(filter setup,$(MAKECMDGOALS))
	$(CCACHE) $(CC) -Isrc -fPIC -c -o $@ $<

# The built-in methods' kernels are Lua. A program that lacks them translates them to C.
BOOTSTRAP ?= $(BUILD)/bootstrap
BUNDLERS  := $(sort $(shell grep -rlF bundled.kernel lua/gpuea))

$(BUILD)/bootstrap: $(BASE)
	$(CC) $(EA_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(BASE) $(EA_LIBS)

# The script leaves a file alone if its text is the same, so that it is not compiled again.
$(BUILD)/bundled/stamp: $(BOOTSTRAP) tools/bundle.lua
	@mkdir -p $(@D)
	$(BOOTSTRAP) run tools/bundle.lua --folder $(@D) --files '$(BUNDLERS)'
	@touch $@

$(BUILD)/bundled/fp32.c $(BUILD)/bundled/fp64.c: $(BUILD)/bundled/stamp ;

COMPILE_BUNDLED = $(CC) $(EA_CFLAGS) $(call SIMD,$(@:.o=.c)) $(CPPFLAGS) $(CFLAGS) -w -fno-trapping-math \
                  -fno-strict-aliasing -DEA_BUNDLED=ea_bundled_$(basename $(@F)) -MMD -MP -c -o $@ $<

$(filter $(BUILD)/bundled/fp32%,$(BUNDLED)): $(BUILD)/bundled/fp32.c Makefile
	$(CCACHE) $(COMPILE_BUNDLED)

$(filter $(BUILD)/bundled/fp64%,$(BUNDLED)): $(BUILD)/bundled/fp64.c Makefile
	$(CCACHE) $(COMPILE_BUNDLED)

setup:
	tools/setup

demo: all
	$(BUILD)/gpuea run biohel

TESTS ?= $(sort $(wildcard t/*.t t/python/test_*.py))

test: all
	GPUEA=$(abspath $(BUILD)/gpuea) prove --exec t/run $(TESTS)

C_FILES   := $(wildcard src/*/*.[ch] kernels/*/* tools/*.[ch] t/specimen/*.h t/specimen/host.c t/fuzz/*.c examples/embed.c)
LUA_FILES := $(wildcard lua scripts examples t/lib t/fuzz/*.lua t/*.t t/pip/*.t tools/*.lua)

PYTHON_SOURCES := $(wildcard python/gpuea/*.py scripts/bench/*.py tools/*.py)
PYTHON_FILES   := $(PYTHON_SOURCES) $(wildcard examples/*.py t/lib/*.py t/python/*.py)

format:
	clang-format -i $(C_FILES)
	stylua $(LUA_FILES)
	ruff format --quiet $(PYTHON_FILES)

lint: $(addprefix tidy/,$(SOURCES) $(wildcard kernels/*/*.cu t/fuzz/*.c))
	clang-format --dry-run --Werror $(C_FILES)
	stylua --check $(LUA_FILES)
	luacheck --quiet $(LUA_FILES)
	shellcheck $(filter-out %.c %.h %.lua %.py %.txt %__pycache__,$(wildcard tools/*)) t/run t/lib/database t/lib/python t/sanitize t/fuzz/run .ci/run
	tools/check-lua-types
	ruff format --check --quiet $(PYTHON_FILES)
	ruff check --quiet $(PYTHON_FILES)
	mypy --ignore-missing-imports --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES)

tidy/%:
	clang-tidy --quiet $* -- $(EA_CFLAGS) $(call SIMD,$*)

tidy/%.cu:
	clang-tidy --quiet $*.cu -- -std=c++17 --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc \
	    -nocudalib -Wno-unknown-cuda-version -Wall -Wshadow -include tools/cuda-builtins.h \
	    $(KERNEL_INCLUDES) -It/specimen $(if $(findstring cmaes,$*),-DEA_FP64=1)

reference: all
	$(BUILD)/gpuea run tools/reference.lua >$(BUILD)/reference.md
	cp $(BUILD)/reference.md docs/reference.md

$(BUILD)/gpuea.d.lua: tools/definitions.lua $(BUILD)/gpuea
	$(BUILD)/gpuea run $< >$@

VERSION := $(shell sed -n 's/^  version = "\(.*\)",$$/\1/p' lua/gpuea/init.lua)

$(BUILD)/gpuea.pc: src/api/gpuea.pc.in lua/gpuea/init.lua
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

# Each is a file, and its path under PREFIX.
INSTALLED = $(BUILD)/gpuea:bin/gpuea \
            $(foreach f,$(SONAME) libgpuea.so,$(BUILD)/$f:lib/$f) \
            $(foreach f,$(if $(CARRIED),$(shell ls $(CARRIED))),$(CARRIED)/$f:lib/gpuea-libs/$f) \
            src/api/gpuea.h:include/gpuea.h \
            $(BUILD)/gpuea.pc:lib/pkgconfig/gpuea.pc \
            $(BUILD)/gpuea.d.lua:share/gpuea/luals/gpuea.lua \
            $(addsuffix :lib/gpuea/gpuea-mpi.so,$(shell ls $(BUILD)/gpuea-mpi.so 2>/dev/null)) \
            docs/gpuea.1:share/man/man1/gpuea.1 \
            tools/completion.bash:share/bash-completion/completions/gpuea \
            $(foreach f,README.md LICENSE $(wildcard docs/*.md examples/*),$f:share/doc/gpuea/$f)

install: all $(BUILD)/gpuea.d.lua $(BUILD)/gpuea.pc
	@tools/install '$(DESTDIR)' '$(PREFIX)' $(INSTALLED)

uninstall:
	@tools/uninstall '$(DESTDIR)' '$(PREFIX)'

DIST := gpuea-$(VERSION)

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/$(DIST).tar.gz --sort=name --owner=0 --group=0 --exclude __pycache__ \
	    --exclude '*.so' --transform 's,^,$(DIST)/,' \
	    Makefile README.md LICENSE .ci .clang-* .gitignore .lua* .stylua* ruff.toml pyproject.toml \
	    docs examples kernels lua python scripts src t tools

# What tools/hatch_build.py adds to the Python package. For a wheel that is to run anywhere, the
# program gets its libraries linked in. Otherwise auditwheel would have a Python script start it,
# which is slow and passes on Python's ways with signals and the locale. NLopt is loaded at run time,
# where auditwheel cannot see it, so the library and the program each get a copy.
STAGE           := $(BUILD)/python
STANDALONE_LIBS  = $(call ARCHIVES,$(PACKAGE_LIBS) -ledit -ltinfo -lbsd -lmd) $(GOMP) $(SYSTEM_LIBS)
LICENSED        := libluajit-5.1-dev libyaml-dev libjansson-dev libutf8proc-dev libedit-dev \
                   libncurses-dev libbsd-dev libmd-dev libgomp1 libnlopt-dev

python-files: all
	rm -rf $(STAGE)
	mkdir -p $(addprefix $(STAGE)/,package scripts data/lib/gpuea)
	strip -o $(STAGE)/package/libgpuea.so $(BUILD)/$(SONAME)
	$(CC) $(EA_CFLAGS) $(CFLAGS) $(LDFLAGS) -s -o $(STAGE)/scripts/gpuea $(OBJECTS) \
	    $(if $(STANDALONE),$(STANDALONE_LIBS),$(EA_LIBS))
	[ ! -e $(BUILD)/gpuea-mpi.so ] || cp $(BUILD)/gpuea-mpi.so $(STAGE)/data/lib/gpuea
ifdef STANDALONE
	for name in $(LICENSED); do \
	    install -D -m 644 /usr/share/doc/$$name/copyright $(STAGE)/package/licenses/$${name%-dev} || exit; \
	done
	cp $(addprefix /usr/share/common-licenses/,GPL-3 LGPL-2.1) $(STAGE)/package/licenses
	tools/copy-libraries $(STAGE)/package/gpuea-libs nlopt
	tools/copy-libraries $(STAGE)/data/lib/gpuea-libs nlopt
endif

$(BUILD)/wheel-tools/bin/auditwheel: tools/wheel-requirements.txt | $(filter setup,$(MAKECMDGOALS))
	$(PYTHON) -m venv --clear $(BUILD)/wheel-tools
	$(@D)/pip install --quiet --disable-pip-version-check --requirement $<

# MPI is left out, as the plug-in must use the one that belongs to the machine's mpirun.
wheel: all $(BUILD)/wheel-tools/bin/auditwheel
	rm -rf $(BUILD)/wheel
	BUILD=$(BUILD) STANDALONE=1 $(BUILD)/wheel-tools/bin/hatchling build --target wheel --directory $(BUILD)/wheel/raw
	PATH="$(abspath $(BUILD))/wheel-tools/bin:$$PATH" \
	    auditwheel repair --exclude 'libmpi*' --wheel-dir $(BUILD)/wheel $(BUILD)/wheel/raw/*.whl
	rm -r $(BUILD)/wheel/raw

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
