/* How an array's values lie in its bytes. */
#ifndef DATA_VIEW_H
#define DATA_VIEW_H

#include "graph/tensor.h"

/* An input's axes, a batch axis, and the axis along which batches were appended. */
enum { VIEW_MAX_RANK = MAX_RANK + 2 };

typedef struct {
    TareType type;
    bool is_swapped; /* from the machine's byte order */
    int rank;
    size_t dims[VIEW_MAX_RANK];
    ptrdiff_t strides[VIEW_MAX_RANK]; /* in bytes */
} View;

/* Booleans, integers of 8 to 64 bits, and IEEE floats. */
bool type_is_sample(TareType type);

/* Gives the view the strides of C or Fortran order. Fails if it is too large to address. */
bool view_pack(View *view, bool is_fortran) MUST_CHECK;

size_t view_count(const View *view);
size_t view_bytes(const View *view);

/* Whether its bytes already are what view_gather would write. */
bool view_is_plain(const View *view);

/* Copies the values in C order and the machine's byte order. */
void view_gather(const View *view, const void *from, void *to);

typedef struct {
    char text[VIEW_MAX_RANK * sizeof "18446744073709551615," + sizeof "[]"];
} ViewText;
ViewText view_text(const View *view);

#endif
