/* A grid of characters on which lines, intervals and markers are drawn. */
#ifndef TIDEMARK_PLOT_CANVAS_H
#define TIDEMARK_PLOT_CANVAS_H

#include "base/buffer.h"

/* A cell holds one of these, or the ASCII character of a marker or of a dashed line. */
enum { CANVAS_BLANK = ' ', CANVAS_LINE = 1, CANVAS_INTERVAL = 2, CANVAS_SEVERAL = '@' };

typedef struct {
  char character;
  bool is_marker;
} CanvasCell;

typedef struct {
  CanvasCell *cells; /* row by row, from the bottom up */
  int width;
  int height;
  bool has_overlap;
} Canvas;

/* Both count from 0, and lie inside the canvas. */
typedef struct {
  int column;
  int row;
} CanvasPoint;

void canvas_clear(Canvas *canvas);
void canvas_draw_line(Canvas *canvas, CanvasPoint from, CanvasPoint to, char character);

/* Different markers in one cell become CANVAS_SEVERAL. */
void canvas_draw_marker(Canvas *canvas, CanvasPoint point, char marker);

/* Writes a row as UTF-8, without the blanks at its end. */
void canvas_write_row(const Canvas *canvas, int row, Buffer *out);

#endif
