#include <stdlib.h>

#include "tflite/reader.h"

bool locate_payload(const ModelReader *reader, const Value *inside, const Value *offset,
                    const Value *size, Bytes *payload) {
    /* An offset of 1 is a writer's placeholder. */
    if (offset->count <= 1) {
        *payload = (Bytes){inside->items, inside->count};
        return true;
    }
    REQUIRE(offset->count <= reader->file.size && size->count <= reader->file.size - offset->count,
            "the file is cut short: it has %zu bytes, but refers to %zu more after byte %zu",
            reader->file.size, size->count, offset->count);
    *payload = (Bytes){reader->file.data + offset->count, size->count};
    return true;
}

bool count_payload(ModelReader *reader, size_t size) {
    REQUIRE(size <= reader->payload_left, "the file is damaged: its data overlaps");
    reader->payload_left -= size;
    return true;
}

static int by_place(const void *left, const void *right) {
    const Buffer *a = left, *b = right;
    if (a->bytes.data != b->bytes.data)
        return (uintptr_t)a->bytes.data < (uintptr_t)b->bytes.data ? -1 : 1;
    return (a->bytes.size > b->bytes.size) - (a->bytes.size < b->bytes.size);
}

/* Buffers may repeat each other exactly, which costs nothing, but may not overlap without end. */
static bool join_repeats(ModelReader *reader) {
    SCOPED_ARENA(scratch);
    Buffer *sorted;
    TRY(DUPLICATE(&scratch, sorted, reader->buffers, reader->buffer_count));
    qsort(sorted, reader->buffer_count, sizeof *sorted, by_place);
    for (size_t i = 0, first = 0; i < reader->buffer_count; i++) {
        if (by_place(&sorted[first], &sorted[i])) first = i;
        if (first == i) TRY(count_payload(reader, sorted[i].bytes.size));
        reader->buffers[sorted[i].first_alike].first_alike = sorted[first].first_alike;
    }
    return true;
}

bool read_buffers(ModelReader *reader) {
    const Value *buffers = &reader->root->values[MODEL_BUFFERS];
    /* Buffer 0 stands for no data even in a file that lists none. */
    reader->buffer_count = buffers->count ? buffers->count : 1;
    TRY(ALLOCATE(reader->model->arena, reader->buffers, reader->buffer_count));
    for (size_t i = 0; i < buffers->count; i++) {
        const Value *values = buffers->records[i].values;
        reader->buffers[i].first_alike = i;
        TRY(locate_payload(reader, &values[BUFFER_DATA], &values[BUFFER_OFFSET],
                           &values[BUFFER_SIZE], &reader->buffers[i].bytes));
    }
    return join_repeats(reader);
}

bool find_buffer(const ModelReader *reader, int64_t index, Buffer **buffer) {
    REQUIRE((size_t)index < reader->buffer_count, "it refers to buffer %lld of only %zu",
            (long long)index, reader->buffer_count);
    *buffer = &reader->buffers[reader->buffers[index].first_alike];
    return true;
}
