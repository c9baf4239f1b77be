// Grids drawn in SVG. The drawings carry classes, to which charts_style gives their colours.
#ifndef BERTH_BENCH_REPORT_CHARTS_H
#define BERTH_BENCH_REPORT_CHARTS_H

#include <stdio.h>

#include "report/grids.h"

// CSS, for light and dark surroundings.
extern const char charts_style[];

// For a page: one <svg> of lines for a growth grid, or else one of bars for each setting.
void charts_draw_inline(const grid *which, FILE *stream);

// A whole SVG file, with the bars of each setting.
void charts_draw_file(const grid *which, FILE *stream);

#endif
