/* Mutations that leave a .tflite file readable, so that they reach what comes after the reader. */
#ifndef TESTS_FUZZ_MUTATE_H
#define TESTS_FUZZ_MUTATE_H

#include "fuzz.h"
#include "graph/graph.h"

/* Changes a few fields of any table, and leaves the flatbuffer sound. */
bool mutate_fields(Arena *arena, Dice *dice, Bytes *file) MUST_CHECK;

/* Changes shapes, types or wiring, and keeps the constants' sizes and the order of work true. */
bool mutate_graph(Dice *dice, Graph *graph) MUST_CHECK;

/* Continues the graph with the operators of another. */
bool append_graph(Dice *dice, Graph *graph, const Graph *other) MUST_CHECK;

/* An edge case, a small number or a neighbour of `old`; sometimes the bits of a float. */
int64_t pick_number(Dice *dice, int64_t old);

/* Either kind of mutation, or sometimes libFuzzer's own. */
size_t mutate_model(uint8_t *data, size_t size, size_t capacity, unsigned seed);

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *result, size_t capacity,
                                 unsigned seed);

#define MUTATES_MODELS                                                                             \
    size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {   \
        return mutate_model(data, size, capacity, seed);                                           \
    }

#endif
