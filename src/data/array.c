#include "data/array.h"

#include <libdeflate.h>
#include <string.h>
#include <zlib.h>

#include "base/numbers.h"
#include "data/npy.h"

/* DEFLATE cannot do better. */
enum { LARGEST_RATIO = 1032 };

/* Bytes in order, from a plain file or a zip entry. */
typedef struct {
    const Disk *disk;
    size_t offset, end;
    z_stream *inflater; /* NULL for stored bytes */
    uint8_t *packed;
    uint32_t crc;
} Stream;

static void end_inflating(void *inflater) {
    inflateEnd(inflater);
}

static bool stream_open(Arena *arena, const Array *array, Stream *stream) {
    const ZipEntry *entry = array->entry;
    *stream = (Stream){array->disk, 0, array->disk->size};
    if (!entry) return true;
    stream->offset = entry->offset;
    stream->end = entry->offset + entry->packed_size;
    if (entry->method == ZIP_STORED) return true;
    TRY(ALLOCATE(arena, stream->inflater, 1) &&
        (stream->packed = scratch_allocate(arena, DISK_CHUNK)));
    if (inflateInit2(stream->inflater, -MAX_WBITS) != Z_OK)
        return FAIL(TARE_NO_MEMORY, "out of memory");
    return arena_defer(arena, end_inflating, stream->inflater);
}

static bool inflate_chunk(Stream *stream, uint8_t *to, size_t size) {
    z_stream *inflater = stream->inflater;
    inflater->next_out = to;
    inflater->avail_out = (uInt)size;
    while (inflater->avail_out > 0) {
        if (inflater->avail_in == 0) {
            inflater->next_in = stream->packed;
            inflater->avail_in = (uInt)MIN(stream->end - stream->offset, DISK_CHUNK);
            TRY(disk_read(stream->disk, stream->offset, stream->packed, inflater->avail_in));
            stream->offset += inflater->avail_in;
        }
        int status = inflate(inflater, Z_NO_FLUSH);
        REQUIRE(status == Z_OK || (status == Z_STREAM_END && inflater->avail_out == 0),
                "its compressed data is damaged");
    }
    return true;
}

static bool stream_read(Stream *stream, uint8_t *to, size_t size) {
    if (stream->inflater) {
        for (size_t done = 0; done < size; done += DISK_CHUNK)
            TRY(inflate_chunk(stream, to + done, MIN(size - done, DISK_CHUNK)));
    } else {
        REQUIRE(size <= stream->end - stream->offset, "it is cut short");
        TRY(disk_read(stream->disk, stream->offset, to, size));
        stream->offset += size;
    }
    stream->crc = libdeflate_crc32(stream->crc, to, size);
    return true;
}

static bool read_header(Array *array) {
    SCOPED_ARENA(scratch);
    Stream stream;
    uint8_t bytes[NPY_MAX_HEADER];
    TRY(stream_open(&scratch, array, &stream) && stream_read(&stream, bytes, NPY_PREFIX_SIZE));
    TRY(npy_header_size(bytes, &array->offset));
    TRY(stream_read(&stream, bytes + NPY_PREFIX_SIZE, array->offset - NPY_PREFIX_SIZE));
    NpyHeader header;
    TRY(npy_parse((Bytes){bytes, array->offset}, &header));
    array->view = header.view;
    array->problem = header.problem;
    array->header_crc = stream.crc;
    if (array->problem) return true;

    uint64_t size = array->entry ? array->entry->size : array->disk->size;
    uint64_t needed = array->offset + view_bytes(&array->view);
    REQUIRE(size >= needed, "it is cut short: %s of %s needs %llu bytes, and it has %llu",
            view_text(&array->view).text, tare_type_name(array->view.type),
            (unsigned long long)needed, (unsigned long long)size);
    REQUIRE(size == needed, "more data follows the array; stack the samples and save them once");
    return true;
}

static bool add_entry(Arena *arena, const Disk *disk, const ZipEntry *entry, Bundle *bundle) {
    size_t length = strlen(entry->name);
    REQUIRE(!strstr(entry->name, "data.pkl"), "it is a pickle, which can run code and is never "
                                              "loaded; save the samples with numpy.savez");
    if (length < 4 || strcmp(entry->name + length - 4, ".npy") != 0 ||
        strstr(entry->name, "__MACOSX/"))
        return true;
    REQUIRE_SUPPORT(!entry->is_encrypted, "it is encrypted");
    REQUIRE_SUPPORT(entry->method == ZIP_STORED || entry->method == ZIP_DEFLATED,
                    "its compression is not NumPy's; save it with numpy.savez_compressed");
    REQUIRE(entry->size / LARGEST_RATIO <= entry->packed_size, "it claims an impossible size");
    Array array = {arena_format(arena, "%.*s", (int)length - 4, entry->name), .disk = disk,
                   .entry = entry};
    return array.name && read_header(&array) && APPEND(arena, bundle->arrays, bundle->count, array);
}

static bool add_archive(Arena *arena, const Disk *disk, Bundle *bundle) {
    SCOPED_ARENA(mapping);
    Bytes file;
    Zip zip;
    TRY(disk_map(&mapping, disk, &file) && zip_read(arena, file, &zip));
    size_t packed = 0;
    for (size_t i = 0; i < zip.count; i++) {
        packed += zip.entries[i].packed_size;
        REQUIRE(packed <= file.size, "its entries overlap, as a zip bomb's do");
        if (!add_entry(arena, disk, &zip.entries[i], bundle))
            return FAIL_IN("%s", zip.entries[i].name);
    }
    return true;
}

bool bundle_add_numpy(Arena *arena, const Disk *disk, const char *name, Bundle *bundle) {
    char magic[2];
    REQUIRE(disk->size > 0, "the file is empty");
    TRY(disk_read(disk, 0, magic, sizeof magic));
    if (memcmp(magic, "PK", sizeof magic) == 0) return add_archive(arena, disk, bundle);
    Array array = {name, .disk = disk};
    return read_header(&array) && APPEND(arena, bundle->arrays, bundle->count, array);
}

static bool open_values(Arena *arena, const Array *array, Stream *stream) {
    TRY(stream_open(arena, array, stream));
    if (!array->entry) {
        stream->offset = array->offset;
        stream->end = array->offset + view_bytes(&array->view);
        return true;
    }
    uint8_t header[NPY_MAX_HEADER];
    return stream_read(stream, header, array->offset);
}

bool array_load(Arena *arena, Array *array) {
    if (array->memory) return true;
    SCOPED_ARENA(scratch);
    size_t size = view_bytes(&array->view);
    uint8_t *memory = scratch_allocate(arena, size);
    Stream stream;
    TRY(memory && open_values(&scratch, array, &stream) && stream_read(&stream, memory, size));
    REQUIRE(!array->entry || stream.crc == array->entry->crc, CHECKSUM_MISMATCH);
    array->memory = memory;
    array->entry = NULL;
    return true;
}

bool spool_reserve(Spool *spool, size_t size, size_t *offset) {
    if (!spool->disk) TRY(disk_temporary(spool->arena, &spool->disk));
    REQUIRE_SUPPORT(size <= SPOOL_LIMIT - spool->disk->size,
                    "it unpacks to more than the limit of %d GB; use fewer samples, or save them "
                    "in C order with numpy.save or numpy.savez, which are read in place",
                    (int)(SPOOL_LIMIT >> 30));
    *offset = spool->disk->size;
    spool->disk->size += size;
    return true;
}

static void move_to_spool(Array *array, const Spool *spool, size_t offset) {
    array->disk = spool->disk;
    array->offset = offset;
    array->entry = NULL;
}

static bool unpack(Spool *spool, Array *array) {
    SCOPED_ARENA(scratch);
    size_t size = view_bytes(&array->view), offset;
    uint8_t *chunk = scratch_allocate(&scratch, DISK_CHUNK);
    Stream stream;
    TRY(chunk && spool_reserve(spool, size, &offset) && open_values(&scratch, array, &stream));
    for (size_t done = 0; done < size; done += DISK_CHUNK) {
        size_t part = MIN(size - done, DISK_CHUNK);
        TRY(job_progress(spool->job, "unpacking samples", done, size));
        TRY(stream_read(&stream, chunk, part) &&
            disk_write(spool->disk, offset + done, chunk, part));
    }
    REQUIRE(stream.crc == array->entry->crc, CHECKSUM_MISMATCH);
    move_to_spool(array, spool, offset);
    return job_progress(spool->job, "unpacking samples", size, size);
}

/* In Fortran order, the file is a matrix with a row for each value and a column for each sample. */
static bool transpose(Spool *spool, Array *array) {
    enum { TILE = 1024 };
    SCOPED_ARENA(scratch);
    View *view = &array->view;
    size_t width = type_bytes(view->type, 1), samples = view->dims[0];
    size_t values = view_count(view) / samples, offset;
    uint8_t *tile = scratch_allocate(&scratch, (size_t)TILE * TILE * width), line[TILE * 8];
    TRY(tile && spool_reserve(spool, view_bytes(view), &offset));
    for (size_t top = 0; top < values; top += TILE) {
        for (size_t left = 0; left < samples; left += TILE) {
            TRY(job_progress(spool->job, "reordering samples", top, values));
            size_t rows = MIN(values - top, TILE), columns = MIN(samples - left, TILE);
            for (size_t row = 0; row < rows; row++)
                TRY(disk_read(array->disk, array->offset + ((top + row) * samples + left) * width,
                              tile + row * columns * width, columns * width));
            View column = {view->type, false, 1, {rows}, {(ptrdiff_t)(columns * width)}};
            for (size_t i = 0; i < columns; i++) {
                view_gather(&column, tile + i * width, line);
                TRY(disk_write(spool->disk, offset + ((left + i) * values + top) * width, line,
                               rows * width));
            }
        }
    }
    view->strides[0] = (ptrdiff_t)(values * width);
    for (int axis = 1; axis < view->rank; axis++)
        view->strides[axis] /= (ptrdiff_t)samples;
    move_to_spool(array, spool, offset);
    return job_progress(spool->job, "reordering samples", values, values);
}

bool array_make_sliceable(Spool *spool, Array *array) {
    if (array->memory) return true;
    const View *view = &array->view;
    bool is_scattered = view->rank > 1 && view->dims[0] > 1 &&
                        (size_t)view->strides[0] != view_bytes(view) / view->dims[0];
    if (array->entry && (is_scattered || array->entry->method != ZIP_STORED))
        TRY(unpack(spool, array));
    return !is_scattered || transpose(spool, array);
}
