/* Compresses and restores SIZE KiB of prose, log lines, binary records, runs and noise. */
#include "driver.h"
#include "zlib.h"

enum { WORDS = 4096, WORD_SIZE = 12, CHUNK = 4096, SLACK = 2 * CHUNK };

static uint64_t seed = 1;
static char words[WORDS][WORD_SIZE];

static uint32_t below(uint32_t limit) { return next_random(&seed) % limit; }

/* Small numbers are far more likely, as common words and letters are. */
static uint32_t skewed(uint32_t limit) { return below(below(below(limit) + 1) + 1); }

static void invent_words(void) {
  for (int word = 0; word < WORDS; word++) {
    uint32_t length = 2 + below(WORD_SIZE - 3);
    for (uint32_t i = 0; i < length; i++) {
      words[word][i] = "etaoinshrdlcumwfgypbvkjxqz"[below(below(26) + 1)];
    }
  }
}

static Bytef *put_text(Bytef *out, const char *text) {
  while (*text != '\0') {
    *out++ = (Bytef)*text++;
  }
  return out;
}

static Bytef *put_digits(Bytef *out, uint32_t value, int digits) {
  for (int i = digits - 1; i >= 0; i--, value /= 10) {
    out[i] = (Bytef)('0' + value % 10);
  }
  return out + digits;
}

static Bytef *put_prose(Bytef *out) {
  out = put_text(out, words[skewed(WORDS)]);
  return put_text(out, below(12) == 0 ? ".\n" : " ");
}

static Bytef *put_log_line(Bytef *out) {
  static uint32_t time;
  time += below(50);
  out = put_text(put_digits(out, time, 9), " GET /");
  out = put_text(put_text(out, words[skewed(64)]), "?id=");
  out = put_digits(out, skewed(100000), 5);
  return put_text(out, below(20) == 0 ? " status=404\n" : " status=200\n");
}

static Bytef *put_record(Bytef *out) {
  static uint32_t key;
  uint32_t fields[4] = {key++, skewed(1000), 0, 0};
  fields[3] = 0x40000000 + 16 * below(16);
  for (int i = 0; i < 16; i++) {
    *out++ = (Bytef)(fields[i / 4] >> (8 * (i % 4)));
  }
  return out;
}

static Bytef *put_run(Bytef *out) {
  Bytef byte = (Bytef)skewed(256);
  for (uint32_t left = 1 + below(200); left > 0; left--) {
    *out++ = byte;
  }
  return out;
}

static Bytef *put_noise(Bytef *out) {
  *out = (Bytef)below(256);
  return out + 1;
}

/* May write up to SLACK bytes past `size`. */
static void generate(Bytef *data, uLong size) {
  static Bytef *(*const kinds[8])(Bytef *) = {put_prose, put_log_line, put_record, put_prose,
                                              put_run,   put_log_line, put_prose,  put_noise};
  invent_words();
  for (Bytef *out = data; out < data + size;) {
    uint32_t kind = below(8);
    for (const Bytef *end = out + CHUNK; out < end;) {
      out = kinds[kind](out);
    }
  }
}

int main(int argc, char **argv) {
  uLong size = (uLong)size_argument(argc, argv) * 1024;
  uLong packed_size = compressBound(size);
  uLong restored_size = size;
  Bytef *data = allocate(size + SLACK, 1);
  Bytef *packed = allocate(packed_size, 1);
  Bytef *restored = allocate(size, 1);
  generate(data, size);

  int ok = compress(packed, &packed_size, data, size) == Z_OK &&
           uncompress(restored, &restored_size, packed, packed_size) == Z_OK;
  uLong before = crc32(0, data, (uInt)size);
  uLong after = crc32(0, restored, (uInt)restored_size);
  printf("original %lu bytes, crc32 %08lx\n", size, before);
  printf("compressed %lu bytes, adler32 %08lx\n", packed_size,
         adler32(1, packed, (uInt)packed_size));
  printf("restored %lu bytes, crc32 %08lx\n", restored_size, after);
  free(data);
  free(packed);
  free(restored);
  return ok && before == after ? 0 : 1;
}
