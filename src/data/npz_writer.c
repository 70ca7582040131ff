/* Every entry is stored, so its place is known from the start, and has ZIP64's 64-bit sizes. */
#include "data/npz_writer.h"

#include <libdeflate.h>
#include <string.h>

#include "base/zip.h"
#include "data/checksum.h"
#include "data/npy.h"

enum {
    LOCAL_SIZE = 30 + 20, /* these two with their ZIP64 field, and without the name */
    ENTRY_SIZE = 46 + 28,
    END64_SIZE = 56,
    ENDING_SIZE = END64_SIZE + 20 + 22,
    ZIP64_VERSION = 45,
    NAMES_ARE_UTF8 = 1 << 11,
    FIRST_OF_JANUARY_1980 = 1 << 5 | 1,
};

typedef struct {
    const char *name;
    Bytes header;
    uint64_t start, values, size; /* of the entry, of its rows, and of its .npy file */
    size_t row_size;
    Checksum *checksum;
} Member;

struct NpzWriter {
    OutputFile *file;
    Member *members;
    size_t count;
    uint64_t end;
};

static bool place_member(Arena *arena, const TareArray *array, uint64_t start, Member *member) {
    TRY(member->name = arena_format(arena, "%s.npy", array->name));
    REQUIRE_SUPPORT(strlen(member->name) <= UINT16_MAX,
                    "the name \"%.60s...\" is too long for a .npz file", array->name);
    View view = {array->type, .rank = array->rank};
    memcpy(view.dims, array->shape, (size_t)array->rank * sizeof *view.dims);
    TRY(view_pack(&view, false) && npy_format(arena, &view, &member->header));
    member->start = start;
    member->values = start + LOCAL_SIZE + strlen(member->name) + member->header.size;
    member->size = member->header.size + view_bytes(&view);
    member->row_size = view_bytes(&view) / view.dims[0];
    return checksum_create(arena, libdeflate_crc32(0, member->header.data, member->header.size),
                           view.dims[0], member->row_size, &member->checksum);
}

bool npz_writer_open(Arena *arena, OutputFile *file, const TareArray *arrays, size_t count,
                     NpzWriter **opened) {
    REQUIRE_SUPPORT(count < ZIP_MAX_ENTRIES, "%zu arrays are too many for one .npz file", count);
    NpzWriter *writer = NULL;
    TRY(ALLOCATE(arena, writer, 1) && ALLOCATE(arena, writer->members, count));
    for (; writer->count < count; writer->count++) {
        Member *member = &writer->members[writer->count];
        TRY(place_member(arena, &arrays[writer->count], writer->end, member));
        writer->end = member->values - member->header.size + member->size;
    }
    *opened = writer;
    writer->file = file;
    return true;
}

bool npz_writer_put(NpzWriter *writer, size_t array, size_t row, const void *values) {
    const Member *member = &writer->members[array];
    checksum_add(member->checksum, row, values);
    return output_write_at(writer->file, member->values + row * member->row_size, values,
                           member->row_size);
}

static void put(uint8_t **at, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++, value >>= 8)
        *(*at)++ = (uint8_t)value;
}

static void put_bytes(uint8_t **at, const void *bytes, size_t size) {
    memcpy(*at, bytes, size);
    *at += size;
}

/* The header before an entry's data, or its longer twin in the directory. */
static void put_header(uint8_t **at, const Member *member, bool in_directory) {
    size_t wide_size = in_directory ? 24 : 16;
    put(at, in_directory ? ZIP_ENTRY_SIGNATURE : ZIP_LOCAL_SIGNATURE, 4);
    if (in_directory) put(at, ZIP64_VERSION, 2);
    put(at, ZIP64_VERSION, 2);
    put(at, NAMES_ARE_UTF8, 2);
    put(at, ZIP_STORED, 2);
    put(at, FIRST_OF_JANUARY_1980 << 16, 4);
    put(at, checksum_value(member->checksum), 4);
    put(at, UINT64_MAX, 8); /* both sizes are in the ZIP64 field */
    put(at, strlen(member->name), 2);
    put(at, 4 + wide_size, 2);
    if (in_directory) {
        put(at, 0, 10);         /* no comment, disk or attributes */
        put(at, UINT32_MAX, 4); /* the offset is in the ZIP64 field */
    }
    put_bytes(at, member->name, strlen(member->name));
    put(at, 1, 2); /* ZIP64's tag */
    put(at, wide_size, 2);
    put(at, member->size, 8);
    put(at, member->size, 8);
    if (in_directory) put(at, member->start, 8);
}

static void put_ending(uint8_t **at, const NpzWriter *writer, uint64_t directory_size) {
    put(at, ZIP_END64_SIGNATURE, 4);
    put(at, END64_SIZE - 12, 8);
    put(at, ZIP64_VERSION << 16 | ZIP64_VERSION, 4);
    put(at, 0, 8); /* disks */
    put(at, writer->count, 8);
    put(at, writer->count, 8);
    put(at, directory_size, 8);
    put(at, writer->end, 8);

    put(at, ZIP_LOCATOR_SIGNATURE, 8);
    put(at, writer->end + directory_size, 8);
    put(at, 1, 4); /* disks */

    put(at, ZIP_END_SIGNATURE, 8);
    put(at, writer->count << 16 | writer->count, 4);
    put(at, UINT64_MAX, 8); /* the directory's size and offset are above */
    put(at, 0, 2);          /* no comment */
}

bool npz_writer_commit(NpzWriter *writer) {
    SCOPED_ARENA(scratch);
    size_t directory_size = 0;
    for (size_t i = 0; i < writer->count; i++) {
        const Member *member = &writer->members[i];
        size_t size = member->values - member->start;
        uint8_t *front = NULL;
        TRY(ALLOCATE(&scratch, front, size));
        uint8_t *at = front;
        put_header(&at, member, false);
        put_bytes(&at, member->header.data, member->header.size);
        TRY(output_write_at(writer->file, member->start, front, size));
        directory_size += ENTRY_SIZE + strlen(member->name);
    }
    uint8_t *directory = NULL;
    TRY(ALLOCATE(&scratch, directory, directory_size + ENDING_SIZE));
    uint8_t *at = directory;
    for (size_t i = 0; i < writer->count; i++)
        put_header(&at, &writer->members[i], true);
    put_ending(&at, writer, directory_size);
    return output_write_at(writer->file, writer->end, directory, directory_size + ENDING_SIZE) &&
           output_commit(writer->file);
}
