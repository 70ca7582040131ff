/* Samples, fitted to one graph's inputs. Memory does not grow with their number. */
#ifndef DATA_FEED_H
#define DATA_FEED_H

#include "base/job.h"
#include "graph/graph.h"

typedef struct TareSamples TareSamples;
typedef struct Feed Feed;

/* Matches arrays to inputs, and checks names, shapes and preprocessing. An empty set is an error.
 * The samples and the graph must outlive the feed. */
bool feed_open(Arena *arena, const TareSamples *samples, const Graph *graph, const Job *job,
               Feed **feed) MUST_CHECK;

size_t feed_count(const Feed *feed);

/* The input's shape, with the sizes that the samples give to its dynamic axes. */
const Shape *feed_shape(const Feed *feed, size_t input);

/* Stores one sample, each input in its tensor's own type and quantization. Any number of threads
 * may read at once, in any order. */
bool feed_read(const Feed *feed, size_t sample, void *const *inputs) MUST_CHECK;

/* "sample 17 (calib.npz)": feed_name(feed, 17).text, until the statement ends. */
typedef struct {
    char text[320];
} SampleName;
SampleName feed_name(const Feed *feed, size_t sample);

/* The sample's class, from labels or class folders; -1 when there are none. */
int32_t feed_label(const Feed *feed, size_t sample);

#endif
