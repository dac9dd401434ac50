/* Searches SIZE KiB of the corpus for each of some patterns, and compiles some wrong ones. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include "corpus.h"
#include <pcre2.h>

/* A larger workload goes over the same data again. */
enum { PIECE = 1 << 18 };

static const char *const PATTERNS[] = {
    "(?m)^(\\d{9}) (GET|POST) /(\\w+)\\?id=(\\d+) status=(?!200)(\\d+)$",
    "\\b(\\w+) \\1\\b",
    "(?i)\\b(?:THE|TEA|NOTE|ONE|EAT)[a-z]*\\b",
    "(?<=id=)0*([1-9]\\d*?)(?=0* )",
    "\\b(?:[aeiou][^aeiou\\W])++\\b",
    "\\b((\\w)(?:(?1)|\\w?)\\2)\\b",
    "(?s)(.)\\1{40,}",
    "(?:\\p{Ll}+ ){2}\\p{L}+\\.\\R",
    "(unclosed",
    "[z-a]",
    "(?<=a+)b",
};

static uint8_t corpus[PIECE + SLACK];

/* Adds up where the last group of each match ends. */
static uint64_t search(const pcre2_code *code, size_t size) {
  pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
  const size_t *bounds = pcre2_get_ovector_pointer(match);
  uint64_t sum = 0;
  int groups = 0;
  for (size_t at = 0; (groups = pcre2_match(code, corpus, size, at, 0, match, NULL)) > 0;) {
    sum += bounds[2 * groups - 1];
    at = bounds[1];
  }
  pcre2_match_data_free(match);
  return sum + groups;
}

static void try_pattern(const char *pattern, size_t size) {
  int error = 0;
  size_t place = 0;
  pcre2_code *code =
      pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error, &place, NULL);
  if (code == NULL) {
    uint8_t message[200];
    pcre2_get_error_message(error, message, sizeof message);
    printf("%s: %s at %zu\n", pattern, (char *)message, place);
    return;
  }
  uint64_t sum = 0;
  for (size_t done = 0; done < size; done += PIECE) {
    sum += search(code, size - done < PIECE ? size - done : PIECE);
  }
  printf("%s: %" PRIu64 "\n", pattern, sum);
  pcre2_code_free(code);
}

int main(int argc, char **argv) {
  size_t size = (size_t)size_argument(argc, argv) * 1024;
  generate(corpus, size < PIECE ? size : PIECE);
  for (size_t i = 0; i < sizeof PATTERNS / sizeof *PATTERNS; i++) {
    try_pattern(PATTERNS[i], size);
  }
  return 0;
}
