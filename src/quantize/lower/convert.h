/* The QUANTIZE and DEQUANTIZE operators between neighbours of unlike type or scale. */
#ifndef QUANTIZE_LOWER_CONVERT_H
#define QUANTIZE_LOWER_CONVERT_H

#include "quantize/draft.h"

typedef struct {
    TareType type;
    TareAffine affine; /* unless the type is float32 */
} Encoding;

Encoding encoding_of(const Tensor *tensor);

/* `source` in that encoding, made before `position` unless it has been made already. */
bool convert_tensor(Draft *draft, size_t position, Tensor *source, Encoding encoding,
                    Tensor **converted) MUST_CHECK;

/* Stores the operator's float32 constants as float16, each behind a DEQUANTIZE, if they fit. */
bool halve_constants(Graph *graph, Operator *op) MUST_CHECK;

#endif
