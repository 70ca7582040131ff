#include "data/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"

/* The most that every system moves in one call. */
enum { LARGEST_TRANSFER = 1 << 30 };

static void close_disk(void *disk) {
    close(((Disk *)disk)->descriptor);
}

bool disk_open(Arena *arena, const char *path, Disk **disk) {
    TRY(ALLOCATE(arena, *disk, 1));
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    (*disk)->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if ((*disk)->descriptor < 0) return FAIL(TARE_IO, "%s", strerror(errno));
    TRY(arena_defer(arena, close_disk, *disk));
    struct stat status;
    if (fstat((*disk)->descriptor, &status) != 0) return FAIL(TARE_IO, "%s", strerror(errno));
    REQUIRE(S_ISREG(status.st_mode), "it is not a regular file");
    (*disk)->size = (size_t)status.st_size;
    return true;
}

bool disk_temporary(Arena *arena, Disk **disk) {
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/tmp";
    char *path = arena_format(arena, "%s/tare-XXXXXX", folder);
    TRY(path && ALLOCATE(arena, *disk, 1));
    (*disk)->descriptor = mkostemp(path, O_CLOEXEC);
    if ((*disk)->descriptor < 0)
        return FAIL(TARE_IO, "cannot create a temporary file in %s (set TMPDIR): %s", folder,
                    strerror(errno));
    unlink(path);
    return arena_defer(arena, close_disk, *disk);
}

bool disk_read(const Disk *disk, size_t offset, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(disk->descriptor, (char *)to + done, MIN(size - done, LARGEST_TRANSFER),
                            (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return FAIL(TARE_IO, "%s", strerror(errno));
        REQUIRE(got > 0, "the file is cut short");
        done += (size_t)got;
    }
    return true;
}

bool disk_write(const Disk *disk, size_t offset, const void *from, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(disk->descriptor, (const char *)from + done,
                             MIN(size - done, LARGEST_TRANSFER), (off_t)(offset + done));
        if (put < 0 && errno == EINTR) continue;
        if (put < 0)
            return FAIL(TARE_IO, "cannot write a temporary file (set TMPDIR): %s", strerror(errno));
        done += (size_t)put;
    }
    return true;
}

static void unmap(void *mapping) {
    munmap((void *)((Bytes *)mapping)->data, ((Bytes *)mapping)->size);
}

bool disk_map(Arena *arena, const Disk *disk, Bytes *bytes) {
    REQUIRE(disk->size > 0, "the file is empty");
    Bytes *mapping;
    TRY(ALLOCATE(arena, mapping, 1));
    void *data = mmap(NULL, disk->size, PROT_READ, MAP_PRIVATE, disk->descriptor, 0);
    if (data == MAP_FAILED) return FAIL(TARE_IO, "%s", strerror(errno));
    *bytes = *mapping = (Bytes){data, disk->size};
    return arena_defer(arena, unmap, mapping);
}

void *scratch_allocate(Arena *arena, size_t size) {
    void *memory = malloc(MAX(size, 1));
    if (!memory) set_error(TARE_NO_MEMORY, "out of memory (asked for %zu bytes)", size);
    return memory && arena_defer(arena, free, memory) ? memory : NULL;
}
