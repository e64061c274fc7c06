#include "plot/canvas.h"

#include <math.h>
#include <stdlib.h>

static CanvasCell *cell_at(const Canvas *canvas, int column, int row) {
  return &canvas->cells[row * canvas->width + column];
}

void canvas_clear(Canvas *canvas) {
  for (int i = 0; i < canvas->width * canvas->height; i++)
    canvas->cells[i] = (CanvasCell){.character = CANVAS_BLANK};
}

static int between(int from, int to, int step, int steps) {
  return (int)floor(from + (double)((to - from) * step) / steps + 0.5);
}

void canvas_draw_line(Canvas *canvas, CanvasPoint from, CanvasPoint to, char character) {
  int steps = (int)fmax(1, fmax(abs(to.column - from.column), abs(to.row - from.row)));
  for (int step = 0; step <= steps; step++) {
    int column = between(from.column, to.column, step, steps);
    cell_at(canvas, column, between(from.row, to.row, step, steps))->character = character;
  }
}

void canvas_draw_marker(Canvas *canvas, CanvasPoint point, char marker) {
  CanvasCell *cell = cell_at(canvas, point.column, point.row);
  if (cell->is_marker && cell->character != marker) {
    marker = CANVAS_SEVERAL;
    canvas->has_overlap = true;
  }
  *cell = (CanvasCell){.character = marker, .is_marker = true};
}

void canvas_write_row(const Canvas *canvas, int row, Buffer *out) {
  int end = canvas->width;
  while (end > 0 && cell_at(canvas, end - 1, row)->character == CANVAS_BLANK)
    end--;
  for (int column = 0; column < end; column++) {
    char character = cell_at(canvas, column, row)->character;
    if (character == CANVAS_LINE)
      buffer_add_text(out, "·");
    else if (character == CANVAS_INTERVAL)
      buffer_add_text(out, "│");
    else
      buffer_add_char(out, character);
  }
}
