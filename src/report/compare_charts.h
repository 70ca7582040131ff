/* The SVG charts of a comparison's page. Their colours are classes of the page's style sheet. */
#ifndef REPORT_COMPARE_CHARTS_H
#define REPORT_COMPARE_CHARTS_H

#include "report/compare.h"

/* SQNRs and shares in the order of execution. Each layer links to the element "layer-INDEX". */
void draw_network(Text *out, const Comparison *comparison);

/* Both of these draw the range of the layer's codes behind its values. */
void draw_histogram(Text *out, const LayerError *layer);
void draw_channels(Text *out, const LayerError *layer);

/* The same as add_layer_name, as an element's content. */
void add_html_layer(Text *out, const Comparison *comparison, const LayerError *layer, size_t width);

/* A name in at most `width` columns, as an element's content. */
void add_html_name(Text *out, const char *name, size_t width);

#endif
