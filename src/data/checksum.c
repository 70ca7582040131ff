#include "data/checksum.h"

#include <libdeflate.h>
#include <stdatomic.h>
#include <zlib.h>

#include "base/numbers.h"

struct Checksum {
    size_t count, piece_size;
    atomic_size_t added;
    _Atomic uint32_t value;
    atomic_uchar *seen; /* a bit for each piece */
};

/* CRCs are linear: the whole's is the XOR of each piece's, moved past the bytes that follow it. */
static uint32_t moved_past(uint32_t crc, size_t bytes) {
    return (uint32_t)crc32_combine(crc, 0, (z_off_t)bytes);
}

bool checksum_create(Arena *arena, uint32_t header_crc, size_t count, size_t piece_size,
                     Checksum **checksum) {
    TRY(ALLOCATE(arena, *checksum, 1));
    (*checksum)->count = count;
    (*checksum)->piece_size = piece_size;
    atomic_init(&(*checksum)->value, moved_past(header_crc, count * piece_size));
    return ALLOCATE(arena, (*checksum)->seen, divide_up(count, 8));
}

bool checksum_add(Checksum *checksum, size_t index, const void *piece) {
    unsigned char bit = (unsigned char)(1 << index % 8);
    if (atomic_fetch_or(&checksum->seen[index / 8], bit) & bit) return false;
    uint32_t crc = libdeflate_crc32(0, piece, checksum->piece_size);
    atomic_fetch_xor(&checksum->value,
                     moved_past(crc, (checksum->count - 1 - index) * checksum->piece_size));
    return atomic_fetch_add(&checksum->added, 1) + 1 == checksum->count;
}

uint32_t checksum_value(const Checksum *checksum) {
    return atomic_load(&checksum->value);
}
