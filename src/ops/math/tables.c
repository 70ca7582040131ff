#include "ops/math/tables.h"

#include <string.h>

#include "base/numbers.h"
#include "kernels/wide/codes.h"

CodeTable identity_table(void) {
    CodeTable table;
    for (size_t byte = 0; byte < TABLE_SIZE; byte++)
        table.entries[byte] = (uint8_t)byte;
    return table;
}

void tabulate(const Map *map, const Operator *op, const CodeTable *const *inputs,
              CodeTable *output) {
    uint8_t padded[2][TABLE_SIZE + KERNEL_OVERREAD] = {0};
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        if (inputs[slot])
            memcpy(padded[slot], inputs[slot]->entries, TABLE_SIZE);
        else
            memset(padded[slot], *(const uint8_t *)op->inputs.items[slot]->data, TABLE_SIZE);
    }
    map->kernel(map->settings, (const void *[]){padded[0], padded[1]}, output->entries, TABLE_SIZE);
}

static bool is_clamp(const CodeTable *table, ByteClamp *clamp) {
    clamp->low = table->entries[clamp->flip_before] ^ clamp->flip_after;
    clamp->high = table->entries[UINT8_MAX ^ clamp->flip_before] ^ clamp->flip_after;
    for (int byte = 0; byte < TABLE_SIZE; byte++) {
        int clamped = CLAMP(byte ^ clamp->flip_before, clamp->low, clamp->high);
        if (table->entries[byte] != (clamped ^ clamp->flip_after)) return false;
    }
    return true;
}

bool map_table(const CodeTable *table, const Preparation *preparation, Map *map) {
    const CodeKernels *kernels = WIDE_KERNELS(code_kernels, preparation->backend);
    for (int signs = 0; signs < 4; signs++) {
        ByteClamp clamp = {.flip_before = signs & 1 ? 0x80 : 0, .flip_after = signs & 2 ? 0x80 : 0};
        if (is_clamp(table, &clamp))
            return MAP_WITH(map, kernels->clamp_bytes, clamp, preparation->arena);
    }
    return MAP_WITH(map, kernels->look_up, *table, preparation->arena);
}

bool map_as_table(const Operator *op, const Preparation *preparation, Map *map) {
    CodeTable identity = identity_table(), table;
    tabulate(map, op, (const CodeTable *[2]){&identity}, &table);
    return map_table(&table, preparation, map);
}
