/* Recursion with backtracking: counts the placements of queens on SIZE boards. */
#include "driver.h"

static long place(uint32_t board, uint32_t columns, uint32_t rising, uint32_t falling) {
  if (columns == board) {
    return 1;
  }
  long count = 0;
  for (uint32_t open = board & ~(columns | rising | falling); open != 0; open &= open - 1) {
    uint32_t queen = open & -open;
    count += place(board, columns | queen, (rising | queen) << 1, (falling | queen) >> 1);
  }
  return count;
}

int main(int argc, char **argv) {
  long boards = size_argument(argc, argv);
  long placements = 0;
  for (long i = 0; i < boards; i++) {
    /* Boards differ in their size, and in one diagonal that is closed from the start. */
    uint32_t board = (UINT32_C(1) << (8 + i % 4)) - 1;
    placements += place(board, 0, UINT32_C(1) << (i % 7), 0);
  }
  printf("%ld\n", placements);
  return 0;
}
