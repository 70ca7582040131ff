/* Between an operator's table of options and Options. */
#include <string.h>

#include "tflite/reader.h"

static void store_option(const Field *field, const Value *value, void *member) {
    if (field->kind == FIELD_STRING)
        *(const char **)member = value->text;
    else if (field->kind == FIELD_VECTOR)
        *(IntList *)member = (IntList){value->items, value->count};
    else if (field->option_size == sizeof(bool))
        *(bool *)member = value->scalar != 0;
    else
        memcpy(member, &value->scalar, field->option_size);
}

void read_options(const Record *op, OpCode code, Options *options) {
    OptionsTable table = options_table(code);
    const Record *record = op->values[table.slot].records;
    /* The runtimes, too, take another operator's table for none, and none for all zeros. */
    if (!record || record->schema != table.schema) return;
    for (size_t slot = 0; slot < table.schema->field_count; slot++) {
        const Field *field = &table.schema->fields[slot];
        if (field->option_size)
            store_option(field, &record->values[slot], (char *)options + field->option_place);
    }
}
