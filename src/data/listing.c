#include "data/listing.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/numbers.h"

FileKind file_kind(const char *path) {
    static const struct {
        const char *extension;
        FileKind kind;
    } known[] = {{".npy", FILE_NPY},
                 {".npz", FILE_NPZ},
                 {".jpg", FILE_IMAGE},
                 {".jpeg", FILE_IMAGE},
                 {".png", FILE_IMAGE},
                 {".csv", FILE_TABLE},
                 {".tsv", FILE_TABLE},
                 {".bin", FILE_RAW},
                 {".bmp", FILE_FOREIGN_IMAGE},
                 {".gif", FILE_FOREIGN_IMAGE},
                 {".heic", FILE_FOREIGN_IMAGE},
                 {".tif", FILE_FOREIGN_IMAGE},
                 {".tiff", FILE_FOREIGN_IMAGE},
                 {".webp", FILE_FOREIGN_IMAGE}};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(known); i++)
        if (strcasecmp(extension, known[i].extension) == 0) return known[i].kind;
    return FILE_OTHER;
}

typedef struct Folder {
    const char *path;
    struct stat status;
    const struct Folder *parent;
} Folder;

static bool cannot_read(const char *path) {
    return FAIL(TARE_IO, "%s: %s", path, strerror(errno));
}

static void close_folder(void *stream) {
    closedir(stream);
}

static bool is_hidden(const char *name) {
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0;
}

static bool leads_back(const Folder *folder) {
    for (const Folder *above = folder->parent; above; above = above->parent)
        if (above->status.st_dev == folder->status.st_dev &&
            above->status.st_ino == folder->status.st_ino)
            return true;
    return false;
}

static bool walk(Arena *arena, const Folder *folder, size_t root_size, Listing *listing) {
    SCOPED_ARENA(scope);
    DIR *stream = opendir(folder->path);
    TRY((stream || cannot_read(folder->path)) && arena_defer(&scope, close_folder, stream));
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) return errno == 0 || cannot_read(folder->path);
        if (is_hidden(entry->d_name)) continue;
        Folder child = {arena_format(arena, "%s/%s", folder->path, entry->d_name),
                        .parent = folder};
        TRY(child.path);
        if (entry->d_type != DT_REG && stat(child.path, &child.status) == 0 &&
            S_ISDIR(child.status.st_mode)) {
            TRY(leads_back(&child) || walk(arena, &child, root_size, listing));
        } else {
            SampleFile file = {child.path, child.path + root_size + 1, file_kind(child.path)};
            TRY(APPEND(arena, listing->files, listing->count, file));
        }
    }
}

/* A folder's files stay together, whatever follows the same start in another name. */
static int by_name(const void *left, const void *right) {
    const char *a = ((const SampleFile *)left)->name, *b = ((const SampleFile *)right)->name;
    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : (unsigned char)*a) - (*b == '/' ? 1 : (unsigned char)*b);
}

bool list_files(Arena *arena, const char *path, Listing *listing) {
    Folder root = {path};
    TRY(stat(path, &root.status) == 0 || cannot_read(path));
    *listing = (Listing){.is_folder = S_ISDIR(root.status.st_mode)};
    if (!listing->is_folder) {
        const char *slash = strrchr(path, '/');
        return APPEND(arena, listing->files, listing->count,
                      (SampleFile){path, slash ? slash + 1 : path, file_kind(path)});
    }
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    TRY((root.path = arena_format(arena, "%.*s", (int)size, path)) &&
        walk(arena, &root, size, listing));
    if (listing->count) qsort(listing->files, listing->count, sizeof *listing->files, by_name);
    return true;
}
