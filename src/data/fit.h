/* Fitting an array's shape to an input's. */
#ifndef DATA_FIT_H
#define DATA_FIT_H

#include "data/array.h"
#include "data/target.h"

typedef struct {
    size_t count;       /* of samples */
    Shape shape;        /* the input's, with its dynamic axes filled in */
    int axes[MAX_RANK]; /* the array's axis for each of those, or -1 for one of size 1 */
    bool is_batched;    /* axis 0 counts the samples */
} Fit;

/* Shapes must agree apart from axes of size 1. A flat array, or one of appended batches, gets the
 * shape in which it fits. */
bool fit_array(Array *array, const Target *target, TareLayout layout, Fit *fit) MUST_CHECK;

/* One sample of the array, with its axes in the input's order. */
View fit_view(const Fit *fit, const Array *array);

#endif
