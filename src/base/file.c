#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"

/* macOS refuses a single transfer of 2 GB. */
enum { LARGEST_TRANSFER = 1 << 30, FIRST_PIPE_READ = 1 << 16, NEW_FILE_MODE = 0666 };

/* An endless device must not take all memory. */
#define LARGEST_STREAM ((size_t)1 << 31)

struct OutputFile {
    const char *path;        /* as the caller gave it */
    const char *destination; /* with links resolved; NULL for a device or pipe */
    const char *temporary;
    bool temporary_exists; /* an O_TMPFILE has no name until it is committed */
    int descriptor;
};

static bool fail_to(const char *verb, const char *path) {
    return FAIL(TARE_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

static bool read_all(Arena *arena, const char *path, int descriptor, Bytes *content) {
    struct stat status;
    if (fstat(descriptor, &status)) return fail_to("read", path);
    size_t size = 0, capacity = S_ISREG(status.st_mode) ? (size_t)status.st_size : FIRST_PIPE_READ;
    uint8_t *data;
    TRY(ALLOCATE(arena, data, ++capacity));
    for (;;) {
        ssize_t count =
            read(descriptor, data + size, MIN(capacity - size, (size_t)LARGEST_TRANSFER));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return fail_to("read", path);
        if (count > 0) size += (size_t)count;
        if (size < capacity) continue;
        REQUIRE_SUPPORT(size < LARGEST_STREAM, "%s gives over 2 GB; save it to a file first", path);
        const uint8_t *full = data;
        TRY(ALLOCATE(arena, data, capacity *= 2));
        memcpy(data, full, size);
    }
    *content = (Bytes){data, size};
    return true;
}

bool file_read(Arena *arena, const char *path, Bytes *content) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fail_to("read", path);
    bool succeeded = read_all(arena, path, descriptor, content);
    close(descriptor);
    return succeeded;
}

bool file_is_same(const char *path, const char *other) {
    struct stat a, b;
    return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void discard(void *resource) {
    OutputFile *output = resource;
    if (output->descriptor >= 0) close(output->descriptor);
    if (output->temporary_exists) unlink(output->temporary);
}

/* A file without a name vanishes however the process ends. It is later linked through /proc. */
static int open_unnamed(const char *folder) {
#ifdef O_TMPFILE
    if (!access("/proc/self/fd", F_OK))
        return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
#endif
    (void)folder;
    return -1;
}

static bool open_temporary(Arena *arena, OutputFile *output) {
    static atomic_uint serial;
    const char *slash = strrchr(output->destination, '/');
    const char *folder = arena_format(
        arena, "%.*s.", slash ? (int)(slash + 1 - output->destination) : 0, output->destination);
    TRY(folder);
    do {
        output->temporary = arena_format(arena, "%stare-%d-%u", folder, (int)getpid(), serial++);
        TRY(output->temporary);
    } while (!access(output->temporary, F_OK));
    TRY(arena_defer(arena, discard, output));
    output->descriptor = open_unnamed(folder);
    if (output->descriptor >= 0) return true;
    output->descriptor =
        open(output->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    output->temporary_exists = output->descriptor >= 0;
    return output->temporary_exists || fail_to("write", output->path);
}

static bool open_replacement(Arena *arena, OutputFile *output, mode_t mode) {
    char *resolved = access(output->path, W_OK) ? NULL : realpath(output->path, NULL);
    if (!resolved) return fail_to("write", output->path);
    output->destination = resolved;
    TRY(arena_defer(arena, free, resolved) && open_temporary(arena, output));
    (void)fchmod(output->descriptor, mode & ACCESSPERMS); /* some file systems have no modes */
    return true;
}

bool output_open(Arena *arena, const char *path, OutputFile **output) {
    REQUIRE(*path, "the output's path is empty");
    OutputFile *file;
    TRY(ALLOCATE(arena, file, 1));
    *file = (OutputFile){.path = arena_format(arena, "%s", path), .descriptor = -1};
    TRY(file->path);
    *output = file;
    struct stat status;
    if (stat(path, &status)) {
        if (errno != ENOENT) return fail_to("write", path);
        file->destination = file->path;
        return open_temporary(arena, file);
    }
    if (S_ISREG(status.st_mode)) return open_replacement(arena, file, status.st_mode);
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    return file->descriptor >= 0 ? arena_defer(arena, discard, file) : fail_to("write", path);
}

/* `offset` is NULL to append. */
static bool write_all(OutputFile *output, const uint64_t *offset, const uint8_t *data,
                      size_t size) {
    for (size_t done = 0; done < size;) {
        size_t part = MIN(size - done, (size_t)LARGEST_TRANSFER);
        ssize_t count = offset
                            ? pwrite(output->descriptor, data + done, part, (off_t)(*offset + done))
                            : write(output->descriptor, data + done, part);
        if (count < 0 && errno != EINTR) return fail_to("write", output->path);
        if (count > 0) done += (size_t)count;
    }
    return true;
}

bool output_append(OutputFile *output, const void *data, size_t size) {
    return write_all(output, NULL, data, size);
}

bool output_write_at(OutputFile *output, uint64_t offset, const void *data, size_t size) {
    return write_all(output, &offset, data, size);
}

static bool name_temporary(OutputFile *output) {
    char source[sizeof "/proc/self/fd/2147483647"];
    (void)snprintf(source, sizeof source, "/proc/self/fd/%u", (unsigned)output->descriptor);
    output->temporary_exists =
        !linkat(AT_FDCWD, source, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW);
    return output->temporary_exists || fail_to("write", output->path);
}

bool output_commit(OutputFile *output) {
    if (output->destination && !output->temporary_exists) TRY(name_temporary(output));
    int descriptor = output->descriptor;
    output->descriptor = -1;
    if (close(descriptor) ||
        (output->destination && rename(output->temporary, output->destination)))
        return fail_to("write", output->path);
    output->temporary_exists = false;
    return true;
}

bool file_write(const char *path, Bytes content) {
    SCOPED_ARENA(arena);
    OutputFile *output;
    return output_open(&arena, path, &output) &&
           output_append(output, content.data, content.size) && output_commit(output);
}
