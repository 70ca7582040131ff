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

/* The same, but an input that is marked in `may_be_absent` is zeros if the samples lack it. */
bool feed_open_with(Arena *arena, const TareSamples *samples, const Graph *graph, const Job *job,
                    const bool *may_be_absent, Feed **feed) MUST_CHECK;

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

/* Whether the input has the shape of an image. */
bool feed_is_image(const Feed *feed, size_t input);

/* Whether the samples are JPEG or PNG files. */
bool feed_decodes_images(const Feed *feed);

/* A feed like another, but for some inputs, whose values are given sample by sample and kept in a
 * temporary file. */
typedef struct FeedRecording FeedRecording;

bool recording_create(Arena *arena, const Feed *source, const bool *overridden,
                      FeedRecording **recording) MUST_CHECK;

/* Takes all the inputs of the next sample. */
bool recording_add(FeedRecording *recording, void *const *inputs) MUST_CHECK;

/* It can read the samples that were added. */
const Feed *recording_feed(const FeedRecording *recording);

/* Fails if writing to `path` would replace a file of the samples, or their labels. */
bool samples_guard_source(const TareSamples *samples, const char *path) MUST_CHECK;

#endif
