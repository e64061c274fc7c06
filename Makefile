BUILD ?= build
CFLAGS ?= -O2 -g
LUA_CFLAGS ?= $(shell tools/lua-flags --cflags)
LUA_LIBS ?= $(shell tools/lua-flags --libs)
PCRE2_LIBS ?= -lpcre2-8
YAML_LIBS ?= -lyaml
LFS_LIBS ?= -llua5.4-filesystem

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LUADIR ?= $(PREFIX)/share/lua/5.4
LIBDIR ?= $(PREFIX)/lib/lua/5.4
DATADIR ?= $(PREFIX)/share

WARNINGS := -Wall -Wextra
LANGUAGE := -std=c11 -D_GNU_SOURCE -Icsrc $(LUA_CFLAGS) $(PCRE2_CFLAGS) $(YAML_CFLAGS) $(CPPFLAGS)
COMPILE := $(CC) $(LANGUAGE) -fPIC $(WARNINGS) $(CFLAGS)
LINK := $(CC) $(CFLAGS) $(LDFLAGS)
CORE_LIBS := $(PCRE2_LIBS) $(YAML_LIBS) -lm -ldl

HOST_SOURCES := $(wildcard csrc/host/*.c)
CORE_SOURCES := $(filter-out $(HOST_SOURCES),$(wildcard csrc/*.c csrc/*/*.c))
EMBEDDED := bin/tidemark $(sort $(shell find lua -type f ! -name '.*' \
  \( -name '*.lua' -o -name '*.css' -o -name '*.js' -o -name '*.sh' \)))
CORE_OBJECTS := $(CORE_SOURCES:%.c=$(BUILD)/obj/%.o)
HOST_OBJECTS := $(HOST_SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/embedded.o

PROGRAM := $(BUILD)/tidemark
CORE := $(BUILD)/lib/tidemark/core.so
BUNDLED := $(BUILD)/share/lua/5.4/tidemark/bundled

STATIC := $(BUILD)/dist/tidemark
WRAPPED := getpwuid dlopen dlmopen dlerror
STATIC_FLAGS := -u luaopen_lfs $(WRAPPED:%=-Wl,--wrap=%)
ARCH := $(shell uname -m)
ARM64 := $(BUILD)/arm64

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
ROCKSPEC := tidemark-scm-1.rockspec
# For targets that first install what is missing: a new make sees the new headers.
REMAKE = $(MAKE) --no-print-directory --silent

.PHONY: all module install install-module rock demo sanitized sanitize lint bench generated
.PHONY: test-programs test test-ci test-all fuzzer fuzz dist dist-native clean FORCE
.DELETE_ON_ERROR:

all: $(PROGRAM) $(CORE)

module: $(CORE)

# Times of files do not show a removed source or a changed flag. These records do, as each is
# rewritten only when its text changes.
record = mkdir -p $(@D) && echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@

$(BUILD)/flags.txt: FORCE
	@$(call record,$(COMPILE) $(LINK) $(CORE_LIBS))

$(BUILD)/c-files.txt: FORCE
	@$(call record,$(CORE_SOURCES) $(HOST_SOURCES))

$(BUILD)/lua-files.txt: FORCE
	@$(call record,$(EMBEDDED))

$(BUILD)/headers-found: $(BUILD)/flags.txt
	@COMPILE='$(CC) $(LANGUAGE) $(CFLAGS)' tools/provide --check build
	@touch $@

$(BUILD)/obj/%.o: %.c $(BUILD)/headers-found
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/embed: tools/embed.c $(BUILD)/headers-found
	$(COMPILE) $(LDFLAGS) $< $(LUA_LIBS) -lm -ldl -o $@

$(BUILD)/embedded.c: $(EMBEDDED) $(BUILD)/lua-files.txt $(BUILD)/embed
	@$(BUILD)/embed $(EMBEDDED) >$@

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c $(BUILD)/headers-found
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(CORE): $(CORE_OBJECTS) $(BUILD)/c-files.txt
	@mkdir -p $(@D)
	$(LINK) -shared $(CORE_OBJECTS) $(CORE_LIBS) -o $@

# -E lets lfs.so find the interpreter's functions where Lua is a static library.
$(PROGRAM): $(HOST_OBJECTS) $(CORE_OBJECTS) $(BUILD)/c-files.txt | $(BUNDLED)
	$(LINK) -Wl,-E $(HOST_OBJECTS) $(CORE_OBJECTS) $(LUA_LIBS) $(CORE_LIBS) -o $@

$(BUNDLED):
	@mkdir -p $(@D)
	@ln -sfnr recipes $@

$(BUILD)/spec-lua: tools/spec_lua.c $(CORE_OBJECTS) $(BUILD)/c-files.txt
	$(COMPILE) $(LDFLAGS) -Wl,-E $< $(CORE_OBJECTS) $(LUA_LIBS) $(CORE_LIBS) -o $@

$(BUILD)/dist.c: $(PROGRAM) tools/stage-dist.lua $(shell find recipes -type f)
	@rm -rf $(BUILD)/stage && mkdir $(BUILD)/stage && cp --parents $(EMBEDDED) $(BUILD)/stage
	@$(PROGRAM) exec tools/stage-dist.lua $(BUILD)/stage
	@cd $(BUILD)/stage && ../embed $$(find bin lua -type f | sort) >../dist.c

$(STATIC): $(BUILD)/dist.c tools/static_libc.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -static -s $^ $(HOST_SOURCES:%.c=$(BUILD)/obj/%.o) $(CORE_OBJECTS) \
	  $(STATIC_FLAGS) $(LFS_LIBS) $(LUA_LIBS) $(CORE_LIBS) -o $@

# Lua's bytecode is the same for both architectures, so this embeds the same dist.c.
$(STATIC)-aarch64: $(BUILD)/dist.c tools/static_libc.c $(wildcard csrc/*.[ch] csrc/*/*.[ch])
	aarch64-linux-gnu-gcc -std=c11 -D_GNU_SOURCE -O2 $(WARNINGS) -Icsrc -I$(ARM64)/usr/include \
	  -I$(ARM64)/usr/include/lua5.4 -I$(ARM64)/usr/include/aarch64-linux-gnu \
	  -static -s $(filter %.c,$^) -L$(ARM64)/usr/lib/aarch64-linux-gnu $(STATIC_FLAGS) \
	  -llua5.4-filesystem -llua5.4 -lpcre2-8 -lyaml -lm -o $@

# The name with the architecture is the one that --on looks for.
dist-native:
	@tools/provide build run dist
	@+$(REMAKE) $(STATIC)
	@ln -f $(STATIC) $(STATIC)-$(ARCH)
	@echo $(STATIC)

# Someone who cannot get the cross compiler or the libraries still gets the native executable. An
# older aarch64 file is removed then, since --on would send it.
dist: dist-native
ifneq ($(ARCH),aarch64)
	@+if tools/provide aarch64 && tools/provide-aarch64 $(ARM64); \
	  then $(REMAKE) $(STATIC)-aarch64 && echo $(STATIC)-aarch64; \
	  else rm -f $(STATIC)-aarch64; echo "$(STATIC)-aarch64 is left out" >&2; fi
endif

# share FROM,TO installs a file below DATADIR.
share = install -D -m 644 $(1) "$(DESTDIR)$(DATADIR)/$(2)"

# The host's own hook runs for each line of Lua, and is no coverage.
$(BUILD)/fuzz-host: spec/fuzz/host.c $(CORE_OBJECTS) $(BUILD)/c-files.txt
	$(COMPILE) -fno-sanitize=fuzzer-no-link -c $< -o $@.o
	$(LINK) -fsanitize=fuzzer -Wl,-E $@.o $(CORE_OBJECTS) $(LUA_LIBS) $(CORE_LIBS) -o $@

install: install-module $(PROGRAM)
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/tidemark"
	$(PROGRAM) exec tools/generate.lua tidemark.1 >$(BUILD)/tidemark.1
	for shell in bash zsh fish; do $(PROGRAM) completion $$shell >$(BUILD)/$$shell || exit; done
	$(call share,$(BUILD)/tidemark.1,man/man1/tidemark.1)
	$(call share,$(BUILD)/bash,bash-completion/completions/tidemark)
	$(call share,$(BUILD)/zsh,zsh/site-functions/_tidemark)
	$(call share,$(BUILD)/fish,fish/vendor_completions.d/tidemark.fish)
	$(call share,contrib/modulefile.lua,modulefiles/tidemark.lua)
	tools/install-tree types "$(DESTDIR)$(DATADIR)/tidemark/types"
	tools/install-tree docs "$(DESTDIR)$(DATADIR)/doc/tidemark"

install-module: $(CORE)
	install -D -m 755 $(CORE) "$(DESTDIR)$(LIBDIR)/tidemark/core.so"
	tools/install-tree lua "$(DESTDIR)$(LUADIR)"
	tools/install-aliases "$(DESTDIR)$(LUADIR)"
	tools/install-tree recipes "$(DESTDIR)$(LUADIR)/tidemark/bundled"

$(BUILD)/$(ROCKSPEC): FORCE
	@mkdir -p $(@D)
	tools/local-rockspec rockspec/$(ROCKSPEC) >$@

# LuaRocks clones the source, so this packs only what is committed.
rock: $(BUILD)/$(ROCKSPEC)
	cd $(BUILD) && luarocks --lua-version=5.4 pack $(ROCKSPEC)

# The arrays fit a core's own cache. The bandwidth of memory is shared, and on a virtual machine it
# can wander threefold within the minute that a demo may take.
demo:
	@tools/provide build run
	@+$(REMAKE) all
	@mkdir -p $(BUILD)/demo
	$(PROGRAM) run stream --backend local --only 'nodes.count == 1' --set size=128K \
	  --repeats 300 --dir $(BUILD)/demo/stream-$$(date +%Y%m%d-%H%M%S)

# Only root can start a cluster. Specs that lack it, or an environment, are skipped.
test-programs:
	@tools/provide build run test
	@[ "$$(id -u)" != 0 ] || tools/provide cluster || true
	@tools/provide-environments || true
	@+$(REMAKE) all
	@+$(REMAKE) dist-native >/dev/null || true

test: test-programs
	@TIDEMARK_BUILD=$(BUILD) WITHOUT=$(if $(SPECS),,slow) \
	  tools/run-specs $(or $(SPECS),$$(tools/choose-specs test))

# In these two, the specs of a surrounding that could not be installed fail.
test-ci: test-programs
	@tools/provide-surroundings 24.11 nfs cgroups podman || true
	@TIDEMARK_BUILD=$(BUILD) CI=true WITHOUT=slow tools/run-specs $$(tools/choose-specs ci)

test-all: test-programs
	@+tools/provide qemu && $(REMAKE) dist >/dev/null || true
	@tools/choose-specs all $(SURROUNDINGS) >$(BUILD)/chosen-specs
	@tools/provide-surroundings $$(cut -d: -f1 $(BUILD)/chosen-specs | uniq) || true
	@TIDEMARK_BUILD=$(BUILD) CI=true tools/run-specs $$(cat $(BUILD)/chosen-specs)

sanitized:
	@tools/provide build run test
	@+$(REMAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g $(SANITIZERS)' all $(BUILD)/sanitize/spec-lua

sanitize: sanitized
	@TIDEMARK_BUILD=$(BUILD)/sanitize LUA=$(BUILD)/sanitize/spec-lua \
	  tools/run-specs $(or $(SPECS),spec/core)

fuzzer:
	@tools/provide build run fuzz
	@+$(REMAKE) BUILD=$(BUILD)/fuzz CC=clang \
	  CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/fuzz-host

fuzz: fuzzer
	@tools/fuzz $(BUILD)/fuzz/fuzz-host $(TARGETS)

lint:
	@tools/provide build lint
	@tools/provide-linters $(BUILD)/linters
	@PATH="$(abspath $(BUILD))/linters/bin:$$PATH" BUILD=$(BUILD) tools/lint $(LINTERS)

bench:
	@tools/provide build run bench
	@+$(REMAKE) all
	TIDEMARK_BUILD=$(BUILD) bench/run

generated: all
	for file in docs/reference/fields.md docs/reference/functions.md types/tidemark/fields.lua; do \
	  $(PROGRAM) exec tools/generate.lua $$file >$(BUILD)/generated && \
	  cp $(BUILD)/generated $$file || exit; \
	done

clean:
	rm -rf $(BUILD)

-include $(CORE_OBJECTS:.o=.d) $(HOST_OBJECTS:.o=.d)
