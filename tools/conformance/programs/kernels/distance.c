/* Dynamic programming: the edit distance between two strings of SIZE letters. */
#include "driver.h"

static int smaller(int a, int b) { return a < b ? a : b; }

static int edit_distance(const char *from, const char *to, int length) {
  int *row = allocate((size_t)length + 1, sizeof *row);
  for (int j = 0; j <= length; j++) {
    row[j] = j;
  }
  for (int i = 1; i <= length; i++) {
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= length; j++) {
      int replaced = diagonal + (from[i - 1] != to[j - 1]);
      diagonal = row[j];
      row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
    }
  }
  int distance = row[length];
  free(row);
  return distance;
}

int main(int argc, char **argv) {
  long length = size_argument(argc, argv);
  char *letters = allocate((size_t)length, 2);
  uint64_t seed = 1;
  for (long i = 0; i < 2 * length; i++) {
    letters[i] = "acgt"[next_random(&seed) % 4];
  }
  printf("%d\n", edit_distance(letters, letters + length, (int)length));
  free(letters);
  return 0;
}
