#include "base/zip.h"

#include <string.h>

#include "base/numbers.h"

enum { LOCAL_SIZE = 30, ENTRY_SIZE = 46, END_SIZE = 22, END64_SIZE = 56, LOCATOR_SIZE = 20 };
enum { ZIP64_EXTRA = 1 };

/* A little-endian number in the file. */
typedef struct {
    size_t at, width;
} Field;

typedef struct ZipLink {
    Field field;
    size_t target;
} ZipLink;

typedef struct {
    Arena *arena;
    Zip *zip;
    size_t directory, directory_end;
    size_t origin; /* what offsets count from: 0, unless the archive was joined on unchanged */
} Reader;

static uint64_t number_at(Bytes file, size_t at, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)file.data[at + i] << (8 * i);
    return value;
}

static uint64_t value_of(Bytes file, Field field) {
    return number_at(file, field.at, field.width);
}

static bool find_end(Bytes file, size_t *end) {
    if (file.size < END_SIZE) return false;
    size_t last = file.size - END_SIZE;
    for (size_t comment = 0; comment <= MIN(last, UINT16_MAX); comment++) {
        *end = last - comment;
        if (file.data[*end] == 'P' && number_at(file, *end, 4) == ZIP_END_SIGNATURE &&
            number_at(file, *end + 20, 2) == comment)
            return true;
    }
    return false;
}

bool zip_is_present(Bytes file) {
    size_t end;
    return find_end(file, &end);
}

static bool add_link(const Reader *reader, Field field, size_t target) {
    Zip *zip = reader->zip;
    zip->start = MIN(zip->start, target);
    return APPEND(reader->arena, zip->links, zip->link_count, (ZipLink){field, target});
}

static bool find_directory(Reader *reader, uint64_t *count) {
    Bytes file = reader->zip->file;
    size_t end;
    REQUIRE(find_end(file, &end), "the zip archive has no directory; it may be cut short");
    Field entries = {end + 10, 2}, size = {end + 12, 4}, short_offset = {end + 16, 4};
    Field offset = short_offset;
    bool is_zip64 = end >= LOCATOR_SIZE + END64_SIZE &&
                    number_at(file, end - LOCATOR_SIZE, 4) == ZIP_LOCATOR_SIGNATURE;
    if (is_zip64) {
        Field locator = {end - LOCATOR_SIZE + 8, 8};
        end -= LOCATOR_SIZE + END64_SIZE;
        REQUIRE(number_at(file, end, 4) == ZIP_END64_SIGNATURE, "the zip64 record is damaged");
        TRY(add_link(reader, locator, end));
        entries = (Field){end + 32, 8};
        size = (Field){end + 40, 8};
        offset = (Field){end + 48, 8};
    }
    REQUIRE(value_of(file, size) <= end && value_of(file, offset) <= end - value_of(file, size),
            "the zip directory lies outside the file");
    reader->directory_end = end;
    reader->directory = end - value_of(file, size);
    reader->origin = reader->directory - value_of(file, offset);
    *count = value_of(file, entries);
    if (is_zip64 && value_of(file, short_offset) != UINT32_MAX)
        TRY(add_link(reader, short_offset, reader->directory));
    return add_link(reader, offset, reader->directory);
}

/* A field that is all ones stands for the next number in the entry's zip64 record. */
static bool widen_fields(Bytes file, size_t extra, size_t extra_end, Field *fields, size_t count) {
    size_t at = extra_end, end = extra_end;
    for (size_t next; extra + 4 <= extra_end; extra = next) {
        next = extra + 4 + number_at(file, extra + 2, 2);
        if (number_at(file, extra, 2) != ZIP64_EXTRA) continue;
        at = extra + 4;
        end = MIN(next, extra_end);
    }
    for (size_t i = 0; i < count; i++) {
        if (value_of(file, fields[i]) != UINT32_MAX) continue;
        REQUIRE(at + 8 <= end, "its zip64 sizes are missing");
        fields[i] = (Field){at, 8};
        at += 8;
    }
    return true;
}

static bool locate_data(const Reader *reader, Field offset, Field packed_size, ZipEntry *entry) {
    Bytes file = reader->zip->file;
    REQUIRE(value_of(file, offset) <= reader->directory - reader->origin,
            "it lies outside the archive");
    size_t local = reader->origin + value_of(file, offset);
    REQUIRE(local + LOCAL_SIZE <= reader->directory &&
                number_at(file, local, 4) == ZIP_LOCAL_SIGNATURE,
            "its header is damaged");
    entry->offset =
        local + LOCAL_SIZE + number_at(file, local + 26, 2) + number_at(file, local + 28, 2);
    REQUIRE(entry->offset <= reader->directory &&
                value_of(file, packed_size) <= reader->directory - entry->offset,
            "it runs past the end of the archive");
    entry->packed_size = value_of(file, packed_size);
    return add_link(reader, offset, local);
}

static bool read_entry(const Reader *reader, size_t *cursor, ZipEntry *entry) {
    Bytes file = reader->zip->file;
    size_t at = *cursor;
    REQUIRE(at + ENTRY_SIZE <= reader->directory_end &&
                number_at(file, at, 4) == ZIP_ENTRY_SIGNATURE,
            "the zip directory is damaged");
    size_t name = at + ENTRY_SIZE, extra = name + number_at(file, at + 28, 2);
    size_t comment = extra + number_at(file, at + 30, 2);
    *cursor = comment + number_at(file, at + 32, 2);
    REQUIRE(*cursor <= reader->directory_end, "the zip directory is damaged");

    char *text;
    TRY(ALLOCATE(reader->arena, text, extra - name + 1));
    entry->name = memcpy(text, file.data + name, extra - name);
    entry->is_encrypted = number_at(file, at + 8, 2) & 1;
    entry->method = (int)number_at(file, at + 10, 2);
    entry->crc = (uint32_t)number_at(file, at + 16, 4);

    enum { SIZE, PACKED_SIZE, OFFSET };
    Field fields[] = {[SIZE] = {at + 24, 4}, [PACKED_SIZE] = {at + 20, 4}, [OFFSET] = {at + 42, 4}};
    if (!widen_fields(file, extra, comment, fields, COUNT_OF(fields)) ||
        !locate_data(reader, fields[OFFSET], fields[PACKED_SIZE], entry))
        return FAIL_IN("zip entry '%s'", entry->name);
    entry->size = value_of(file, fields[SIZE]);
    REQUIRE(entry->method != ZIP_STORED || entry->is_encrypted || entry->size == entry->packed_size,
            "zip entry '%s' has two different sizes", entry->name);
    return true;
}

bool zip_read(Arena *arena, Bytes file, Zip *zip) {
    *zip = (Zip){.file = file, .start = file.size};
    Reader reader = {arena, zip};
    uint64_t count;
    TRY(find_directory(&reader, &count));
    REQUIRE_SUPPORT(count <= ZIP_MAX_ENTRIES, "the zip archive has more than %d entries",
                    ZIP_MAX_ENTRIES);
    TRY(ALLOCATE(arena, zip->entries, count));
    for (size_t cursor = reader.directory; zip->count < count; zip->count++)
        TRY(read_entry(&reader, &cursor, &zip->entries[zip->count]));
    return true;
}

bool zip_move(const Zip *zip, size_t new_start, uint8_t *copy) {
    memcpy(copy, zip->file.data + zip->start, zip->file.size - zip->start);
    for (const ZipLink *link = zip->links; link < zip->links + zip->link_count; link++) {
        uint64_t offset = (uint64_t)new_start + (link->target - zip->start);
        REQUIRE_SUPPORT(link->field.width == 8 || offset < UINT32_MAX,
                        "the zip archive cannot lie past 4 GB");
        for (size_t i = 0; i < link->field.width; i++)
            copy[link->field.at - zip->start + i] = (uint8_t)(offset >> (8 * i));
    }
    return true;
}
