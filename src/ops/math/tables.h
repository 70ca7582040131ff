/* Element-wise operators on 8-bit codes as tables, which are indexed by the byte as it is stored.
 */
#ifndef OPS_MATH_TABLES_H
#define OPS_MATH_TABLES_H

#include "ops/math/map.h"

enum { TABLE_SIZE = 256 };

typedef struct {
    uint8_t entries[TABLE_SIZE];
} CodeTable;

CodeTable identity_table(void);

/* Whether it is element-wise from 8-bit codes to 8-bit codes of the same shape, with no constant of
 * more than one element, and has a result for every code. */
bool operator_has_table(const Operator *op);

/* The output of such an operator, where each input that is no constant is some table of one tensor:
 * this is how a chain such as x * logistic(x) becomes one table. Give the tables by slot. */
bool operator_table(const Operator *op, const Preparation *preparation,
                    const CodeTable *const *inputs, CodeTable *output) MUST_CHECK;

/* The same from the operator's map. */
void tabulate(const Map *map, const Operator *op, const CodeTable *const *inputs,
              CodeTable *output);

/* Gives the map the fastest kernel that applies the table, and its settings. */
bool map_table(const CodeTable *table, const Preparation *preparation, Map *map) MUST_CHECK;

/* Replaces the map of an operator with one input by its table. */
bool map_as_table(const Operator *op, const Preparation *preparation, Map *map) MUST_CHECK;

#endif
