# A thin front for CMake. On Debian and Ubuntu, each target installs the packages that it lacks.
#
#   make        build/tare
#   make demo   quantizes the bundled model, and shows what that cost
#   make test   every test, on every back end
#   make install, make deb   into PREFIX (/usr/local), or as build/tare_VERSION_ARCH.deb
#   make dev    adds the tests' programs to build/; from then on, plain `make` builds them too
#   make lint   the formatters, linters and type checker
VENV ?= build/venv
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CONFIGURE = cmake -G Ninja --log-level=WARNING -S .
IN_VENV = PATH="$(abspath $(VENV))/bin:$$PATH"

flags_sanitized = -DTARE_SANITIZE=address,undefined
flags_threads = -DTARE_SANITIZE=thread
flags_emulated = -DTARE_CORE_ONLY=ON -DTARE_EMULATE_VECTORS=ON
flags_aarch64 = -DTARE_CORE_ONLY=ON -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake
goal_threads = test_engine
ifeq ($(shell uname -m),x86_64)
OTHER_BACKENDS = emulated aarch64
endif

.PHONY: all demo install deb dev test lint sanitized threads emulated aarch64 cortex-m clean
.NOTPARALLEL:

all: build/build.ninja
	@cmake --build build

build/build.ninja:
	@scripts/install-packages build
	$(CONFIGURE) -B build

demo: all
	build/tare quantize demo/fashion.tflite --data demo/calibration.npz -o build/fashion_int8.tflite
	build/tare compare demo/fashion.tflite build/fashion_int8.tflite --data demo/held_out.npz \
	    --html build/fashion.html

install: all
	cmake --install build --prefix "$(PREFIX)"

deb: all
	@scripts/install-packages deb
	cd build && cpack

dev: build/build.ninja
	@scripts/install-packages test
	@grep -q TARE_TESTS:BOOL=ON build/CMakeCache.txt || $(CONFIGURE) -B build -DTARE_TESTS=ON
	@cmake --build build

test: dev sanitized threads $(OTHER_BACKENDS) cortex-m $(VENV)/installed
	ctest --test-dir build/sanitized --output-on-failure -j $(JOBS)
	setarch -R build/threads/tests/test_engine
	$(IN_VENV) TARE_TEST_ALL=1 pytest -q -n $(JOBS) --durations 10

lint: dev $(VENV)/installed
	@scripts/install-packages lint
	$(IN_VENV) scripts/lint

sanitized threads emulated aarch64: %: build/%/build.ninja
	@cmake --build build/$@ -- $(goal_$@)

build/%/build.ninja:
	$(CONFIGURE) -B build/$* -DTARE_TESTS=ON $(flags_$*)

# The link fails if the arithmetic calls anything but the compiler's own helpers.
cortex-m:
	@mkdir -p build
	arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -std=c11 -Os -Wall -Wextra -Werror -ffreestanding \
	    -nostdlib -Wl,--entry=tare_multiply -Iinclude src/affine/*.c -lgcc -o build/affine.elf

$(VENV)/installed: tests/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q -r $<
	@touch $@

clean:
	rm -rf build
