# A thin front for CMake.
CONFIGURE = cmake -G Ninja --log-level=WARNING -S .
flags_sanitized = -DTARE_SANITIZE=address,undefined
flags_emulated = -DTARE_CORE_ONLY=ON -DTARE_EMULATE_VECTORS=ON
flags_aarch64 = -DTARE_CORE_ONLY=ON -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake

.PHONY: all sanitized emulated aarch64 clean
all: build/build.ninja
	@cmake --build build

build/build.ninja:
	$(CONFIGURE) -B build -DTARE_TESTS=ON

sanitized emulated aarch64: %: build/%/build.ninja
	@cmake --build build/$@

build/%/build.ninja:
	$(CONFIGURE) -B build/$* -DTARE_TESTS=ON $(flags_$*)

clean:
	rm -rf build
