/* The CRC-32 of a zip entry, from pieces that any threads see in any order. */
#ifndef DATA_CHECKSUM_H
#define DATA_CHECKSUM_H

#include "base/arena.h"

typedef struct Checksum Checksum;

/* For a header with this CRC, followed by `count` pieces of one size. */
bool checksum_create(Arena *arena, uint32_t header_crc, size_t count, size_t piece_size,
                     Checksum **checksum) MUST_CHECK;

/* A piece counts once. True for the call that adds the last one. */
bool checksum_add(Checksum *checksum, size_t index, const void *piece);

uint32_t checksum_value(const Checksum *checksum);

#endif
