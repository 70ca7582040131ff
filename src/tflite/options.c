/* Between an operator's table of options and Options. */
#include <string.h>

#include "tflite/details.h"

static void store_option(const Field *field, const Value *value, void *member) {
    if (field->kind == FIELD_STRING)
        *(const char **)member = value->text;
    else if (field->kind == FIELD_VECTOR && field->width == sizeof(int64_t))
        *(LongList *)member = (LongList){value->items, value->count};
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

static Value load_option(const Field *field, const void *member) {
    if (field->kind == FIELD_STRING) return text_value(*(const char *const *)member);
    if (field->kind == FIELD_VECTOR && field->width == sizeof(int64_t)) {
        const LongList *list = member;
        return (Value){.count = list->count, .items = list->values};
    }
    if (field->kind == FIELD_VECTOR) {
        const IntList *list = member;
        return (Value){.count = list->count, .items = list->values};
    }
    if (field->option_size == sizeof(bool)) return (Value){.scalar = *(const bool *)member};
    int32_t word;
    memcpy(&word, member, sizeof word);
    return (Value){.scalar = word};
}

static bool keep_options(const Record *original, size_t slot, Value *values) {
    const Record *record = original->values[slot].records;
    REQUIRE_SUPPORT(!record || !record->has_unknown_fields,
                    "it has options that are newer than tare, which it cannot write back");
    values[slot - 1] = original->values[slot - 1];
    values[slot] = original->values[slot];
    return true;
}

bool write_options(Arena *arena, const Operator *op, Value *values) {
    const OperatorDetails *details = op->file_details;
    bool is_original = details && details->code == op->code;
    if (is_original)
        TRY(keep_options(details->record, OPERATOR_OPTIONS, values) &&
            keep_options(details->record, OPERATOR_OPTIONS_2, values));
    OptionsTable table = options_table(op->code);
    if (!table.member) return true;
    const Record *kept = values[table.slot].records;
    bool needed = !is_original || (kept && kept->schema == table.schema);
    Record *record;
    TRY(records_new(arena, table.schema, 1, &record));
    if (kept && needed)
        memcpy(record->values, kept->values, table.schema->field_count * sizeof(Value));
    for (size_t slot = 0; slot < table.schema->field_count; slot++) {
        const Field *field = &table.schema->fields[slot];
        if (!field->option_size) continue;
        record->values[slot] = load_option(field, (const char *)&op->options + field->option_place);
        needed |= record->values[slot].scalar || record->values[slot].items;
    }
    if (!needed) return true;
    values[table.slot - 1].scalar = table.member;
    values[table.slot] = records_value(record, 1);
    return true;
}
